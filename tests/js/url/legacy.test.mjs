import querystring from 'node:querystring';
import url from 'node:url';
import { deepEqual, equal, test, throws } from '../harness.mjs';

process.noDeprecation = true;

test('parse, and format back', () => {
  const cases = [
    ['/a/b?c=1', { host: null, pathname: '/a/b', query: 'c=1', path: '/a/b?c=1' }],
    [' HTTP://u%40:p@Example.COM:80\\a b?q#h ', { auth: 'u@:p', hostname: 'example.com', port: '80', hash: '#h', href: 'http://u%40:p@example.com:80/a%20b?q#h' }],
    ['https://[::1]:1?q', { host: '[::1]:1', hostname: '::1', path: '/?q' }],
    ['http://bücher.example', { href: 'http://xn--bcher-kva.example/' }],
    ['mailto:a@b.c', { auth: 'a', host: 'b.c', slashes: null, pathname: null }],
    ['file:///a', { host: '', pathname: '/a' }],
  ];
  for (const [input, fields] of cases) {
    const parsed = url.parse(input);
    for (const [name, value] of Object.entries(fields)) equal(parsed[name], value, `${name} of ${input}`);
    equal(url.format(parsed), parsed.href);
  }
  deepEqual({ ...url.parse('?a=1&a=2', true).query }, { a: ['1', '2'] });
  equal(url.format({ protocol: 'https', hostname: '::1', port: 1, pathname: 'a#', query: { b: 'c d' } }), 'https://[::1]:1/a%23?b=c%20d');
  throws(() => url.parse(1), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => url.parse('http://a:b/'), { code: 'ERR_INVALID_ARG_VALUE' });
  throws(() => url.parse('http://a\uff20b/'), { code: 'ERR_INVALID_URL' });
});

test('resolve', () => {
  const cases = [
    ['http://u@a/b/c?q#h', { d: 'http://u@a/b/d', '../../d/.': 'http://u@a/d/', '?r': 'http://u@a/b/c?r', '': 'http://u@a/b/c?q', '//z': 'http://z/', 'x:y': 'x:y' }],
    ['a/b', { '../../c': '../c', '/c': '/c' }],
  ];
  for (const [base, results] of cases) for (const [relative, result] of Object.entries(results)) equal(url.resolve(base, relative), result);
});

test('querystring', () => {
  const cases = [
    [['a=1&a=2&b&&c=x+%C3%A9=%zz'], { a: ['1', '2'], b: '', c: 'x é=%zz' }],
    [['a:1;;b:2', ';;', ':'], { a: '1', b: '2' }],
    [['a&b&c', null, null, { maxKeys: 2 }], { a: '', b: '' }],
    [['a=b', null, null, { decodeURIComponent: (text) => text.toUpperCase() }], { A: 'B' }],
  ];
  for (const [args, result] of cases) deepEqual({ ...querystring.parse(...args) }, result);
  deepEqual(Object.keys(querystring.parse('__proto__=1')), ['__proto__']);
  equal(querystring.stringify({ 'a b': [1, true], c: null, d: [], e: NaN }), 'a%20b=1&a%20b=true&c=&e=');
  throws(() => querystring.escape('\ud800'), { code: 'ERR_INVALID_URI' });
});
