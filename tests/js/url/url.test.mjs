import { domainToASCII, domainToUnicode, fileURLToPath, format, pathToFileURL, urlToHttpOptions } from 'node:url';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('parts', () => {
  const parts = ['origin', 'protocol', 'username', 'password', 'hostname', 'port', 'pathname', 'search', 'hash'];
  const cases = [
    ['HTTP://u:p@Ex.COM:81/a/../b c?q=é#h?', 'http://ex.com:81|http:|u|p|ex.com|81|/b%20c|?q=%C3%A9|#h?'],
    ['https://[0::1]:443/@:?#', 'https://[::1]|https:|||[::1]||/@:||'],
    ['file:///a', 'null|file:|||||/a||'],
    ['mailto:a@b?c', 'null|mailto:|||||a@b|?c|'],
    ['web+x:/.//p', 'null|web+x:|||||//p||'],
    ['blob:https://a.b/id', 'https://a.b|blob:|||||https://a.b/id||'],
  ];
  for (const [input, expected] of cases) equal(parts.map((part) => new URL(input)[part]).join('|'), expected);
});

test('setters', () => {
  const cases = [
    ['http://a:443/', 'protocol', 'https', 'https://a/'],
    ['http://a/', 'protocol', 'x', 'http://a/'],
    ['http://a/', 'username', 'u@:/', 'http://u%40%3A%2F@a/'],
    ['http://a:1/', 'host', 'b:2x/y', 'http://b:2/'],
    ['http://a/', 'host', 'u@b', 'http://a/'],
    ['http://a/', 'hostname', 'b:2', 'http://a/'],
    ['http://a:1/', 'port', '65536', 'http://a:1/'],
    ['http://a/?q', 'pathname', 'x?#/../y ', 'http://a/y%20?q'],
    ['x:/a', 'pathname', '//b', 'x:/.//b'],
    ['x:opaque', 'pathname', '/b', 'x:opaque'],
    ['http://a/#h', 'search', 'a#b', 'http://a/?a%23b#h'],
    ['http://a/#h', 'hash', '', 'http://a/'],
    ['x:/', 'hash', '\ud83d\t\ude00', 'x:/#%EF%BF%BD%EF%BF%BD'],
  ];
  for (const [input, part, value, href] of cases) equal(Object.assign(new URL(input), { [part]: value }).href, href);
});

test('corners of the parser', () => {
  const cases = [
    ['///b/c', 'http://a/', 'http://b/c'],
    ['/^?^', 'http://a/', 'http://a/%5E?^'],
    ['x:a^  #h', undefined, 'x:a^ %20#h'],
  ];
  for (const [input, base, href] of cases) equal(new URL(input, base).href, href);
});

test('invalid input', () => {
  throws(() => new URL('//', 'http://a'), { name: 'TypeError', code: 'ERR_INVALID_URL', input: '//', base: 'http://a' });
  deepEqual([URL.parse('a'), URL.canParse('a'), URL.parse('a', 'http://b').href], [null, false, 'http://b/a']);
});

test('input that trips an assertion in the parser ends nothing', () => {
  const args = ['..?x', 'file:a//C:'];
  equal(URL.canParse(...args), URL.parse(...args) !== null);
});

test('a URL cannot be cloned', () => {
  for (const value of [new URL('a:b'), new URLSearchParams()]) throws(() => structuredClone(value), { name: 'DataCloneError' });
});

test('searchParams and the URL follow each other', () => {
  const url = new URL('http://a/?b=1&a=%zz+%C3%A9&b=2#h');
  const params = url.searchParams;
  deepEqual([params.getAll('b'), params.get('a'), params.has('b', '3')], [['1', '2'], '%zz é', false]);
  params.set('b', '~ !');
  params.sort();
  equal(url.href, 'http://a/?a=%25zz+%C3%A9&b=%7E+%21#h');
  url.search = 'c=1';
  deepEqual([...params], [['c', '1']]);
  params.delete('c');
  equal(url.href, 'http://a/#h');
});

test('URLSearchParams takes text, pairs and records', () => {
  for (const init of ['?a=1', [['a', 1]], { a: 1 }, new Map([['a', 1]])]) equal(String(new URLSearchParams(init)), 'a=1');
  throws(() => new URLSearchParams([['a']]), { code: 'ERR_INVALID_TUPLE' });
});

test('file URLs', () => {
  for (const path of ['/', '/a b/é/', '/%41?#\\\n~[^|]', '/end ', '/c|/x']) equal(fileURLToPath(pathToFileURL(path)), path);
  equal(pathToFileURL('/a/../b c').href, 'file:///b%20c');
  throws(() => fileURLToPath('http://a/'), { code: 'ERR_INVALID_URL_SCHEME' });
  throws(() => fileURLToPath('file://a/b'), { code: 'ERR_INVALID_FILE_URL_HOST' });
  throws(() => fileURLToPath('file:///a%2Fb'), { code: 'ERR_INVALID_FILE_URL_PATH' });
});

test('node:url', () => {
  deepEqual([domainToASCII('Ñ.com'), domainToUnicode('xn--ida.com'), domainToASCII('a b')], ['xn--ida.com', 'ñ.com', '']);
  const url = new URL('http://u:%20@ñ.com:81/p?q#h');
  equal(format(url, { auth: false, fragment: false, unicode: true }), 'http://ñ.com:81/p?q');
  const { auth, port, path } = urlToHttpOptions(url);
  deepEqual([auth, port, path], ['u: ', 81, '/p?q']);
});

test('file URLs', () => {
  for (const [input, base, expected] of [
    ['file:////server/share', undefined, 'file:////server/share'],
    ['FILE://localhost//a/../b c^', undefined, 'file:////b%20c%5E'],
    ['file://C|/a/../..', undefined, 'file:///C:/'],
    ['file:a\\.', 'http://h/', 'file:///a/'],
    ['/d:/x', 'file://h/C:/a', 'file://h/d:/x'],
    ['/x', 'file:///C:/a', 'file:///C:/x'],
    ['../b?é', 'file:////a/c/d', 'file:////a/b?%C3%A9'],
    ['#f', 'file://h//a?q#g', 'file://h//a?q#f'],
    ['//g', 'file://h/a', 'file://g/'],
    ['http://g', 'file:///a', 'http://g/'],
  ]) equal(new URL(input, base).href, expected);
  equal(URL.canParse('file://a b/'), false);
});

test("a pattern's group may have an astral character in its name", () => {
  equal(new URLPattern({ pathname: '/:a𠀀' }).exec({ pathname: '/z' }).pathname.groups.a𠀀, 'z');
});

test('a query is decoded alike with and without a malformed escape in it', () => {
  const query = 'a=1&&b&=c&d==e+%2B&%C3%A9=%F0%9F%92%A9&\ud83d=%EF%BB%BF';
  const pairs = [['a', '1'], ['b', ''], ['', 'c'], ['d', '=e +'], ['é', '💩'], ['\ufffd', '\ufeff']];
  deepEqual([...new URLSearchParams(query)], pairs);
  for (const [bad, decoded] of [['%', '%'], ['%4g', '%4g'], ['%C3', '\ufffd'], ['%ED%A0%80', '\ufffd\ufffd\ufffd']]) {
    deepEqual([...new URLSearchParams(`${query}&z=${bad}`)], [...pairs, ['z', decoded]]);
  }
});

test('a query escapes all but letters, digits and four signs', () => {
  equal(String(new URLSearchParams([['', ''], ['aZ0*-._', "%20 +!'()~é"]])), '=&aZ0*-._=%2520+%2B%21%27%28%29%7E%C3%A9');
});
