import { execFile } from 'node:child_process';
import https from 'node:https';
import tls from 'node:tls';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { serving } from '../net/helpers.mjs';
import { ca, file, identity, meet, usual } from './helpers.mjs';

test('certificates that a client accepts', async () => {
  for (const [server, client] of [
    [usual, {}],
    [usual, { servername: 'a.wild.test' }],
    [usual, { servername: undefined }],
    [identity('common_name'), {}],
    [identity('common_name'), { maxVersion: 'TLSv1.2' }],
    [identity('self_signed'), { ca: file('self_signed.pem') }],
    [{ ...identity('server'), ca: file('intermediate.pem') }, {}],
    [identity('server'), { ca: [ca, file('intermediate.pem')] }],
    [identity('server'), { ca: file('intermediate.pem'), allowPartialTrustChain: true }],
    [{ cert: usual.cert.replaceAll('\n', '\r\n'), key: `\ufeff${usual.key}`.replaceAll('\n', '\r\n') }, {}],
    [{ cert: usual.cert, key: file('server_encrypted.pem'), passphrase: 'sésame' }, {}],
    [{ pfx: file('server.pfx'), passphrase: 'sésame' }, {}],
  ]) deepEqual(await meet(server, client), { client: 'secure', server: 'secure' });
});

test('certificates that a client refuses', async () => {
  for (const [server, client, code] of [
    [usual, { ca: undefined }, 'UNABLE_TO_GET_ISSUER_CERT_LOCALLY'],
    [usual, { ca: [] }, 'UNABLE_TO_GET_ISSUER_CERT_LOCALLY'],
    [usual, { ca: file('intermediate.pem') }, 'UNABLE_TO_GET_ISSUER_CERT'],
    [usual, { servername: 'a.b.wild.test' }, 'ERR_TLS_CERT_ALTNAME_INVALID'],
    [usual, { servername: 'server' }, 'ERR_TLS_CERT_ALTNAME_INVALID'],
    [identity('server'), {}, 'UNABLE_TO_VERIFY_LEAF_SIGNATURE'],
    [identity('common_name'), { servername: 'other' }, 'ERR_TLS_CERT_ALTNAME_INVALID'],
    [identity('common_name'), { servername: undefined }, 'ERR_TLS_CERT_ALTNAME_INVALID'],
    [identity('self_signed'), {}, 'DEPTH_ZERO_SELF_SIGNED_CERT'],
    [identity('expired'), {}, 'CERT_HAS_EXPIRED'],
    [identity('client'), { servername: 'ada' }, 'INVALID_PURPOSE'],
    [identity('outside', 'constrained'), { servername: 'outside.test' }, 'UNSPECIFIED'],
  ]) equal((await meet(server, client)).client, code);
  const { client } = await meet(identity('issued_by_leaf', 'common_name'), { servername: 'forged.test' });
  equal(['INVALID_CA', 'INVALID_PURPOSE', 'UNSPECIFIED'].includes(client), true, client);
});

test("a server judges a client's certificate", async () => {
  const look = (socket) => [socket.authorized, socket.authorizationError, socket.getPeerCertificate().subject?.CN];
  const asking = { ...usual, ca, crl: file('revocations.pem'), requestCert: true };
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
    for (const [client, seen, refusal] of [
      [identity('client'), [true, null, 'ada']],
      [identity('revoked'), [false, 'CERT_REVOKED', 'eve'], 'ECONNRESET'],
      [identity('self_signed'), [false, 'DEPTH_ZERO_SELF_SIGNED_CERT', 'localhost'], 'ECONNRESET'],
      [{}, [false, 'UNABLE_TO_GET_ISSUER_CERT', undefined], 'ERR_SSL_PEER_DID_NOT_RETURN_A_CERTIFICATE'],
    ]) {
      const lax = { ...asking, rejectUnauthorized: false, ...(seen[2] === 'localhost' && { crl: undefined }) };
      deepEqual((await meet(lax, { ...client, maxVersion }, look)).server, seen);
      deepEqual((await meet(asking, { ...client, maxVersion }, look)).server, refusal ?? seen);
    }
  }
});

test('what a certificate shows', async () => {
  const { client } = await meet(usual, {}, (socket) => socket.getPeerCertificate(true));
  const root = client.issuerCertificate.issuerCertificate;
  deepEqual([client.subject.CN, client.issuerCertificate.subject.CN, root.subject.CN], ['server', 'intermediate', 'root']);
  deepEqual([client.nistCurve, client.bits, client.pubkey.length, root.issuerCertificate === root], ['P-256', 256, 65, true]);
  const own = (await meet(identity('common_name'), {}, (socket) => socket.getCertificate())).server;
  deepEqual([own.subject.CN, own.bits, own.exponent, own.modulus.length, own.pubkey.length], ['localhost', 2048, '0x10001', 512, 294]);
});

test('keys that cannot be used', () => {
  for (const [options, error] of [
    [{ cert: usual.cert, key: file('client.pem') }, { code: 'ERR_OSSL_X509_KEY_VALUES_MISMATCH' }],
    [{ cert: usual.cert, key: file('server_encrypted.pem'), passphrase: 'wrong' }, { code: 'ERR_OSSL_BAD_DECRYPT' }],
    [{ cert: usual.cert, key: file('server_encrypted.pem') }, { code: 'ERR_OSSL_BAD_DECRYPT' }],
    [{ cert: usual.cert, key: 'key.pem' }, { code: 'ERR_OSSL_UNSUPPORTED' }],
    [{ cert: 'cert.pem', key: usual.key }, { code: 'ERR_OSSL_PEM_NO_START_LINE' }],
    [{ pfx: file('server.pfx'), passphrase: 'wrong' }, { message: /mac verify failure/ }],
  ]) throws(() => tls.createServer(options), error);
});

test('the default authorities can be replaced', async () => {
  const original = tls.getCACertificates();
  tls.setDefaultCACertificates([ca]);
  equal((await meet(usual, { ca: undefined })).client, 'secure');
  tls.setDefaultCACertificates(original);
  equal((await meet(usual, { ca: undefined })).client, 'UNABLE_TO_GET_ISSUER_CERT_LOCALLY');
});

test('fetch accepts a common name from a trusted authority, for that name alone', async () => {
  const script = `for (const url of process.argv.slice(1)) {
    console.log(await fetch(url).then((response) => response.text(), (error) => error.cause.code));
  }`;
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: fileURLToPath(new URL('certificates/root.pem', import.meta.url)) };
  const start = (name) => https.createServer(identity(name), (_, response) => response.end('hello'));
  await serving(start('common_name'), (good) =>
    serving(start('expired'), async (expired) => {
      const urls = [`https://localhost:${good.port}`, `https://${good.host}:${good.port}`, `https://localhost:${expired.port}`];
      const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, ...urls], { env });
      equal(stdout, 'hello\nERR_TLS_CERT_ALTNAME_INVALID\nCERT_HAS_EXPIRED\n');
    }),
  );
});
