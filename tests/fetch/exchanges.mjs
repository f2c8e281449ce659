import { deepEqual, equal, test, throws } from '../js/harness.mjs';
import { A, B, at, bytes, counter, echo, fails, raw } from './helpers.mjs';

test('a request arrives as it was made', async () => {
  const headers = [['X-Name', 'Zoë'], ['cookie', 'a=1'], ['cookie', 'b=2'], ['host', 'elsewhere.invalid']];
  const seen = await echo(`${A}/a b?c=é#hidden`, { headers });
  deepEqual([seen.method, seen.path], ['GET', '/a%20b?c=%C3%A9']);
  deepEqual(seen.headers, {
    host: new URL(A).host,
    'x-name': 'Zoë',
    cookie: 'a=1; b=2',
    accept: '*/*',
    'accept-encoding': 'gzip, deflate, br, zstd',
    'user-agent': 'isoproc',
  });
});

test('bodies are framed', async () => {
  for (const [body, text, length] of [
    [undefined, '', '0'],
    ['é', 'é', '2'],
    [bytes('abc').subarray(1), 'bc', '2'],
    [new Blob(['blob']), 'blob', '4'],
    [new URLSearchParams({ a: 'b c' }), 'a=b+c', '5'],
    [ReadableStream.from([bytes('a'), bytes(''), bytes('b')]), 'ab', undefined],
  ]) {
    const seen = await echo(A, { method: 'POST', body, duplex: 'half' });
    deepEqual([seen.body, seen.headers['content-length']], [text, length]);
  }
});

test('options become headers', async () => {
  for (const [init, name, value] of [
    [{ cache: 'no-store' }, 'pragma', 'no-cache'],
    [{ cache: 'no-cache' }, 'cache-control', 'max-age=0'],
    [{ headers: { range: 'bytes=0-1' } }, 'accept-encoding', 'identity'],
    [{ referrer: `${A}/page#top` }, 'referer', `${A}/page`],
    [{ referrer: `${B}/page` }, 'referer', `${B}/`],
    [{ referrer: `${B}/page`, referrerPolicy: 'same-origin' }, 'referer', undefined],
  ]) equal((await echo(A, init)).headers[name], value, name);
});

test('a response is read as it was sent', async () => {
  const url = raw('HTTP/1.1 103 Early\r\n\r\nHTTP/1.1 418 Short and Stout\r\nSet-Cookie: a\r\nSet-Cookie: b\r\n\r\nuntil closed');
  const response = await fetch(`${url}#hash`);
  deepEqual([response.status, response.statusText, response.url, response.type], [418, 'Short and Stout', url, 'basic']);
  deepEqual(response.headers.getSetCookie(), ['a', 'b']);
  throws(() => response.headers.set('a', 'b'), { name: 'TypeError' });
  equal(await response.clone().text(), 'until closed');
  equal(await response.text(), 'until closed');
  equal((await fetch(raw('HTTP/1.1 204 None\r\nconnection: close\r\n\r\n'))).body, null);
  const head = raw('HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-encoding: gzip\r\ncontent-length: 9\r\n\r\n');
  equal((await fetch(head, { method: 'HEAD' })).body, null);
});

test('a connection is used again, also after a short body that nobody read', async () => {
  const { connection } = await echo(B);
  await fetch(B);
  await fetch(at('/redirect', { status: 302, to: '/' }, B));
  equal((await echo(B)).connection, connection);
});

test('at most 64 connections are kept', async () => {
  const burst = async () => (await Promise.all(Array.from({ length: 80 }, () => {
    // Each holds its connection until all have been started.
    const body = new ReadableStream({ start: (controller) => void setTimeout(() => controller.close(), 100) });
    return echo(B, { method: 'POST', body, duplex: 'half' });
  }))).map((seen) => seen.connection);
  const [first, second] = [new Set(await burst()), new Set(await burst())];
  const kept = first.intersection(second).size;
  equal(kept > 0 && kept <= 64, true, `${kept} were kept:`);
});

test('only an idempotent request is repeated when a used connection closes', async () => {
  await echo(A);
  equal((await echo(at('/only-fresh', { tag: 'put' }), { method: 'PUT', body: 'again' })).body, 'again');
  await fails(fetch(at('/only-fresh', { tag: 'post' }), { method: 'POST', body: 'once' }), 'UND_ERR_SOCKET');
  deepEqual([await counter('put requests'), await counter('post requests')], [2, 1]);
});

test('a request is not repeated once its response has begun', async () => {
  await echo(A);
  await fails(fetch(at('/raw', { tag: 'begun', bytes: 'HTTP/1.1 200 OK\r\n' }), { method: 'PUT' }), 'UND_ERR_SOCKET');
  equal(await counter('begun requests'), 1);
});

test('content codings are undone', async () => {
  const body = Array.from({ length: 30_000 }, (_, index) => index).join();
  for (const [query, expected = body] of [
    [{ as: 'gzip' }],
    [{ as: 'deflate' }],
    [{ as: 'raw', named: 'deflate' }],
    [{ as: 'br' }],
    [{ as: 'zstd' }],
    [{ as: 'zstd', members: 2 }, body + body],
    [{ as: 'gzip,br', named: 'GZIP, br' }],
    [{ as: 'unheard-of' }],
    [{ as: 'gzip', members: 2 }, body + body],
  ]) equal((await (await fetch(at('/encode', query), { method: 'POST', body })).text()) === expected, true, query.as);
});

test('integrity is checked by the strongest hash', async () => {
  const url = raw('HTTP/1.1 200 OK\r\n\r\nabc');
  const right = 'sha256-ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=';
  equal(await (await fetch(url, { integrity: `sha256-AAAA ${right}` })).text(), 'abc');
  await fails(fetch(url, { integrity: `${right} sha512-AAAA` }), 'EINTEGRITY');
});
