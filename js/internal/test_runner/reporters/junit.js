// The JUnit reporter. A test with subtests becomes a `testsuite`, and any other a `testcase`.

const { show } = require('internal/test_runner/failure');

/** @typedef {{ xml: string, isTest?: boolean, isFailed?: boolean, isSkipped?: boolean }} Item */

/** @type {Record<string, string>} */
const ENTITIES = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', '\n': '&#10;' };

/** The characters that XML cannot hold in any form. */
const FORBIDDEN = /[[\p{Cc}\p{Cs}\ufffe\uffff]--[\t\n\r]]/gv;

/** @type {(value: unknown, special: RegExp) => string} */
function escape(value, special) {
  return String(value)
    .replace(FORBIDDEN, '\ufffd')
    .replace(special, (found) => ENTITIES[found]);
}

/** @type {(depth: number, tag: string, attributes: object, content?: string) => string} */
function element(depth, tag, attributes, content) {
  const indent = '\t'.repeat(depth + 1);
  const pairs = Object.entries(attributes).filter(([, value]) => value !== undefined);
  const start = `${indent}<${tag}${pairs.map(([name, value]) => ` ${name}="${escape(value, /[&<>"\n]/g)}"`).join('')}`;
  return content ? `${start}>\n${content}${indent}</${tag}>\n` : `${start}/>\n`;
}

/** @returns {TestFormatter} */
function createFormatter() {
  /** @type {Item[][]} For each test that has started and not ended, what is inside it so far. */
  const open = [];

  /** @param {Item} item */
  function add(item) {
    open.at(-1)?.push(item);
    return open.length === 0 ? item.xml : '';
  }

  return {
    header: '<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n',
    format({ type, data }) {
      if (type === 'test:start') open.push([]);
      if (type === 'test:pass' || type === 'test:fail') {
        const items = open.pop() ?? [];
        return add(items.some((item) => item.isTest) ? testSuite(data, items) : testCase(type === 'test:fail', data));
      }
      if (type !== 'test:diagnostic' && type !== 'test:log') return '';
      const text = escape(data.message, /[<>]/g).replace(/-(?=-)|(?<=-)-/g, '&#45;');
      return add({ xml: `${'\t'.repeat(data.nesting + 1)}<!-- ${text} -->\n` });
    },
    footer: () => '</testsuites>\n',
  };
}

/** @param {{ details: { duration_ms: number } }} data */
const seconds = ({ details }) => (details.duration_ms / 1000).toFixed(6);

/** @type {(data: any, items: Item[]) => Item} */
function testSuite(data, items) {
  /** @param {keyof Item} key */
  const count = (key) => items.filter((item) => item[key]).length;
  const attributes = {
    name: data.name,
    time: seconds(data),
    disabled: 0,
    errors: 0,
    tests: count('isTest'),
    failures: count('isFailed'),
    skipped: count('isSkipped'),
    timestamp: new Date(Date.now() - data.details.duration_ms).toISOString(),
    hostname: require('node/os').hostname(),
  };
  const xml = element(data.nesting, 'testsuite', attributes, items.map((item) => item.xml).join(''));
  return { xml, isTest: true, isFailed: attributes.failures > 0, isSkipped: attributes.skipped > 0 };
}

/** @type {(isFailed: boolean, data: any) => Item} */
function testCase(isFailed, data) {
  const { name, nesting, skip, todo, file, classname = 'test' } = data;
  const { error } = data.details;
  const message = isFailed ? String(error?.message ?? '') : undefined;
  let content = '';
  if (skip) content += element(nesting + 1, 'skipped', { type: 'skipped', message: skip });
  if (todo) content += element(nesting + 1, 'skipped', { type: 'todo', message: todo });
  if (isFailed) {
    const text = `${escape(show(error, { breakLength: Infinity }), /[&<>]/g)}\n`;
    content += element(
      nesting + 1,
      'failure',
      { type: error?.failureType ?? error?.code, message: message?.trim() },
      text,
    );
  }
  const xml = element(nesting, 'testcase', { name, time: seconds(data), classname, file, failure: message }, content);
  return { xml, isTest: true, isFailed, isSkipped: Boolean(skip || todo) };
}

module.exports = { createFormatter };
