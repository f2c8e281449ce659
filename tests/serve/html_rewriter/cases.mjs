// A tenant that answers with what each case gives. It runs on workerd too, which `expected.json` agrees with.

import { AsyncLocalStorage } from 'node:async_hooks';

const html = { html: true };
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const on = (selector, handlers) => new HTMLRewriter().on(selector, handlers);
const run = (rewriter, body, init) => rewriter.transform(new Response(body, init)).text();
const edit = (selector, element, body) => run(on(selector, { element }), body);
const typed = (type) => ({ headers: { 'content-type': type } });
const failure = (error) => `${error.name}: ${error.message}`;

function attempt(body) {
  try {
    return body();
  } catch (error) {
    return failure(error);
  }
}

function byteByByte(text) {
  const bytes = [...new TextEncoder().encode(text)];
  return new ReadableStream({
    pull: (controller) => (bytes.length > 0 ? controller.enqueue(Uint8Array.of(bytes.shift())) : controller.close()),
  });
}

/** A case that gives what it has noted, and then the output. */
const noting = (body) => async () => {
  const notes = [];
  const output = await body((...values) => void notes.push(values.map(String).join('|')));
  return [...notes, output];
};

const cases = {
  insertions: () => edit('p', (p) => {
    for (const n of [1, 2]) p.before(`b${n}`).prepend(`<p${n}>`).append(`<a${n}>`, html).after(`&${n}`);
  }, '<p>x</p>'),
  removals: noting((note) => edit('*', (element) => {
    note(element.tagName, element.removed);
    if (element.tagName === 'a') element.remove();
    if (element.tagName === 'b') element.removeAndKeepContent();
    if (element.tagName === 'i') element.replace('<new>', html);
    if (element.tagName === 'u') element.setInnerContent('<inner>');
    note(element.removed);
  }, '<a>1<s>2</s></a><b>3<s>4</s></b><i><s></s></i><u>5<s></s></u><s></s>')),
  attributes: noting((note) => edit('a', (a) => {
    note(...a.attributes, a.getAttribute('HREF'), a.getAttribute('none'), a.hasAttribute('flag'));
    a.setAttribute('Href', '"é"').setAttribute('ÉA', 7).removeAttribute('X');
    note(...a.attributes);
    note(attempt(() => { for (const [name] of a.attributes) a.removeAttribute(name); }));
  }, '<a flag HREF=\'/&amp;\' x=1 x=2 y="href">')),
  names: noting((note) => edit('svg, p, br', (element) => {
    note(element.tagName, element.namespaceURI);
    element.tagName = `New-${element.tagName}`;
    note(element.tagName, attempt(() => element.onEndTag((tag) => note(tag.name))));
  }, '<P><br><svg></svg></P>')),
  badEdits: noting((note) => run(on('p', {
    element(p) {
      for (const name of ['', '1', 'a b']) note(attempt(() => (p.tagName = name)));
      for (const name of ['', 'a=']) note(attempt(() => p.setAttribute(name, '')));
    },
    comments: (comment) => note(attempt(() => (comment.text = '-->'))),
  }), '<p><!--c--></p>')),
  endTags: noting((note) => edit('div, li', (element) => {
    const name = element.tagName;
    element.onEndTag(() => note('replaced'));
    element.onEndTag(async (tag) => {
      await sleep(1);
      note(name, tag.name);
      if (name === 'div') tag.before('<').after('<hr>', html).name = 'DIV';
    });
  }, '<div><ul><li>a<li>b</ul></div><li>open')),
  document: noting((note) => run(new HTMLRewriter().onDocument({
    doctype: (doctype) => note(doctype.name, doctype.publicId, doctype.systemId),
    comments(comment) {
      if (comment.text === 'go') comment.remove();
      else comment.before('[').after(']').text += '!';
      note(comment.text, comment.removed);
    },
    text(text) {
      note(text.text, text.lastInTextNode);
      if (text.text === 'a') note(text.replace('<A>').removed);
    },
    end: (end) => end.append('<1>'),
  }).onDocument({ end: (end) => end.append('<2>', html) }), '<!DOCTYPE html PUBLIC "p"><!--go-->a<!--stay-->&lt;')),
  order: noting((note) => {
    const handlers = (name) => ({
      name,
      async element(element) {
        await sleep(name === 'first' ? 5 : 0);
        note(this.name, element.getAttribute('by'));
        element.setAttribute('by', name);
      },
      text(text) { note(this.name, text.text, text.removed, text.remove().removed); },
    });
    const rewriter = new HTMLRewriter().onDocument(handlers('document'));
    return run(rewriter.on('p', handlers('first')).on('div > *', handlers('second')), '<div><p>x</p></div>');
  }),
  expiry: noting(async (note) => {
    const kept = [];
    const handlers = { element: (p) => void kept.push(p, p.attributes), text: (text) => void kept.push(text) };
    await run(on('p', handlers), '<p a>x');
    note(attempt(() => kept[0].tagName), attempt(() => kept[2].remove()));
    return attempt(() => kept[1].next()).split(':')[0];
  }),
  splitInput: async () => {
    let seen = '';
    const handlers = { element: (p) => p.append(p.getAttribute('t')), text: ({ text }) => void (seen += text) };
    return [await run(on('p', handlers), byteByByte('<p t="é">日本😀<!-- c --></p>')), seen];
  },
  streamedContent: () => edit('p', (p) => {
    p.prepend(byteByByte('<é>')).append(new Response('<b>'), html).after(null);
  }, '<p>x</p>'),
  charsets: noting(async (note) => {
    const rewriter = on('p', { element: (p) => note(p.append('é日').getAttribute('t')) });
    const bytes = Uint8Array.from('<p t=\xe9></p>', (character) => character.charCodeAt(0));
    const response = rewriter.transform(new Response(bytes, typed('text/html; Charset="Windows-1252"')));
    note(String.fromCharCode(...new Uint8Array(await response.arrayBuffer())));
    for (const charset of ['nonsense', 'utf-16']) {
      note(attempt(() => rewriter.transform(new Response('', typed(`text/html;charset=${charset}`)))));
    }
    return run(rewriter, '<p></p>', typed('nonsense'));
  }),
  response: async () => {
    const original = new Response('<p>', { status: 404, statusText: 'Gone', headers: { 'x-a': '1' } });
    const response = on('p').transform(original);
    response.headers.set('x-a', '2');
    const empty = on('p', {}).transform(new Response(null, { status: 204 }));
    const texts = [await response.clone().text(), await response.text()];
    return [response.status, response.statusText, original.headers.get('x-a'), original.bodyUsed, empty.body, texts];
  },
  badCalls: () => [
    ...['', 'a >', 'a + b', 'a:hover', '[', 'a|b'].map((selector) => attempt(() => run(on(selector, {}), ''))),
    ...[
      () => on('a', 1),
      () => on('a', { element: 1 }),
      () => on('a', {}).transform('<a>'),
      () => on('a', {}).transform(Response.error()),
    ].map((call) => `${attempt(call)}`.split(':')[0]),
  ],
  failures: () => Promise.all([
    edit('p', () => { throw new RangeError('thrown'); }, '<p>'),
    edit('p', () => Promise.reject(new RangeError('rejected')), '<p>'),
    edit('p', () => {}, '<select><xmp><script>'),
  ].map((promise) => promise.catch((error) => failure(error).slice(0, 60)))),
  nested: () => edit('p', async (p) => p.append(await edit('b', (b) => b.remove(), '<b>1</b>2')), '<p></p><p></p>'),
  context: () => {
    const storage = new AsyncLocalStorage();
    const rewriter = on('p', { element: (p) => p.append(storage.getStore()) });
    const response = storage.run('transform', () => rewriter.transform(new Response('<p></p>')));
    return storage.run('reader', () => response.text());
  },
};

export default {
  async fetch() {
    const results = {};
    for (const [name, body] of Object.entries(cases)) results[name] = await Promise.try(body).catch(failure);
    return Response.json(results);
  },
};
