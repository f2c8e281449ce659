import { equal, test } from '../js/harness.mjs';
import { at, echo, fails } from './helpers.mjs';

const { env } = process;

test('a trusted server is spoken to, on one connection', async () => {
  const body = 'x'.repeat(200_000);
  for (const origin of [env.GOOD, env.OWN_AUTHORITY]) {
    const seen = await echo(origin, { method: 'POST', body });
    equal(seen.body === body, true);
    equal((await echo(origin)).connection, seen.connection);
  }
});

test("a body may end with the connection, without TLS's farewell", async () => {
  equal(await (await fetch(at('/raw', { bytes: 'HTTP/1.1 200 OK\r\n\r\nall' }, env.GOOD))).text(), 'all');
});

test('a bad certificate is named', async () => {
  for (const code of [
    'CERT_HAS_EXPIRED',
    'ERR_TLS_CERT_ALTNAME_INVALID',
    'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
    'SELF_SIGNED_CERT_IN_CHAIN',
    'DEPTH_ZERO_SELF_SIGNED_CERT',
  ]) await fails(fetch(env[code]), code);
  await fails(fetch(env.OWN_AUTHORITY.replace('localhost', '127.0.0.1')), 'ERR_TLS_CERT_ALTNAME_INVALID');
});

test('a connection made without verification is not used with it', async () => {
  env.NODE_TLS_REJECT_UNAUTHORIZED = '0';
  equal((await echo(env.CERT_HAS_EXPIRED)).method, 'GET');
  delete env.NODE_TLS_REJECT_UNAUTHORIZED;
  await fails(fetch(env.CERT_HAS_EXPIRED), 'CERT_HAS_EXPIRED');
});
