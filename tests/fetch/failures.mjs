import { rejects, test } from '../js/harness.mjs';
import { A, at, fails, raw } from './helpers.mjs';

const OK = 'HTTP/1.1 200 OK\r\n';

const text = async (url, init) => (await fetch(url, init)).text();
const ZSTD_WITH_32_MIB_WINDOW = Uint8Array.fromHex('28b52ffd007809000078');
const encoded = (query, body = 'some text') => text(at('/encode', query), { method: 'POST', body });

test('a broken head fails the fetch', async () => {
  for (const [bytes, code] of [
    ['', 'UND_ERR_SOCKET'],
    [`${OK}content-le`, 'UND_ERR_SOCKET'],
    ['SSH-2.0-server\r\n', 'ERR_HTTP_INVALID_RESPONSE'],
    [`${OK}content-length: 1\r\ncontent-length: 2\r\n\r\nxx`, 'ERR_HTTP_INVALID_RESPONSE'],
    [`${OK}${'a: b\r\n'.repeat(257)}\r\n`, 'UND_ERR_HEADERS_OVERFLOW'],
    [`${OK}content-encoding: gzip, gzip, gzip, gzip\r\n\r\nx`, 'ERR_DECOMPRESSION_LIMIT'],
  ]) await fails(fetch(raw(bytes)), code);
});

test('a broken body fails its reader', async () => {
  for (const [read, code] of [
    [() => text(raw(`${OK}content-length: 10\r\n\r\nshort`)), 'UND_ERR_SOCKET'],
    [() => text(raw(`${OK}transfer-encoding: chunked\r\n\r\n1\r\nx\r\n`)), 'UND_ERR_SOCKET'],
    [() => text(raw(`${OK}transfer-encoding: chunked\r\n\r\nnonsense\r\n`)), 'ERR_HTTP_INVALID_RESPONSE'],
    [() => encoded({ as: 'gzip', cut: 10 }), 'Z_BUF_ERROR'],
    [() => encoded({ as: 'br', cut: 2 }), 'Z_BUF_ERROR'],
    [() => encoded({ as: 'none', named: 'gzip' }), 'Z_DATA_ERROR'],
    [() => encoded({ as: 'zstd', cut: 2 }), 'Z_BUF_ERROR'],
    [() => encoded({ as: 'none', named: 'zstd' }), 'Z_DATA_ERROR'],
    [() => encoded({ as: 'none', named: 'zstd' }, ZSTD_WITH_32_MIB_WINDOW), 'Z_DATA_ERROR'],
  ]) await fails(read(), code, 'terminated');
});

test('a decompression bomb is stopped', async () => {
  for (const as of ['gzip', 'zstd']) {
    await fails(encoded({ as, members: 4096 }, new Uint8Array(1 << 20)), 'ERR_DECOMPRESSION_LIMIT', 'terminated');
  }
});

test('what cannot be sent is refused', async () => {
  for (const [init, code] of [
    [{ headers: { 'transfer-encoding': 'chunked' } }, 'UND_ERR_NOT_SUPPORTED'],
    [{ headers: { a: '\x01' } }, 'UND_ERR_INVALID_ARG'],
    [{ method: 'POST', body: 'abc', headers: { 'content-length': '2' } }, 'UND_ERR_REQ_CONTENT_LENGTH_MISMATCH'],
    [{ cache: 'only-if-cached', mode: 'same-origin' }, 'ENOTCACHED'],
  ]) await fails(fetch(A, init), code);
  await fails(fetch(`${A}/${'x'.repeat(1 << 16)}`), 'UND_ERR_INVALID_ARG');
  await rejects(fetch(A, { dispatcher: {} }), { code: 'ERR_UNSUPPORTED_OPERATION' });
});

test('a port where nobody listens', () => fails(fetch(process.env.CLOSED), 'ECONNREFUSED'));
