// Run by tests/tls.rs, which puts the servers' ports and the certificates in the environment.

import { AsyncLocalStorage } from 'node:async_hooks';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { Duplex } from 'node:stream';
import tls from 'node:tls';
import { deepEqual, equal, rejects, test, throws } from '../js/harness.mjs';
import { host, serving, textOf } from '../js/net/helpers.mjs';

const { CA: ca, CERT: cert, KEY: key, OPEN, MUTUAL, OLD, OLD_WITH_WRONG_KEY, VERSION_1 } = process.env;
const trusting = { host, port: OPEN, servername: 'localhost', ca };

/** The server sends `hello`, and closes once we have. */
const greet = (socket) => textOf(socket.end('GET /stall?bytes=hello HTTP/1.1\r\nHost: a\r\n\r\n'));
const echoOf = async (request) => JSON.parse(await textOf((await once(request, 'response'))[0]));

test('a connection tells what was agreed, and with whom', async () => {
  const socket = tls.connect({ ...trusting, ALPNProtocols: ['h2', 'http/1.1'] });
  await once(socket, 'secureConnect');
  deepEqual([socket.authorized, socket.alpnProtocol, socket.getProtocol(), socket.remotePort], [true, 'http/1.1', 'TLSv1.3', Number(OPEN)]);
  const peer = socket.getPeerCertificate();
  deepEqual(
    [peer.subject.CN, peer.issuer.CN, peer.subjectaltname, peer.valid_from, peer.ca],
    ['localhost', 'authority', 'DNS:localhost, IP Address:0:0:0:0:0:0:0:1', 'Feb  3 00:00:00 2001 GMT', false],
  );
  equal(peer.fingerprint256, createHash('sha256').update(peer.raw).digest('hex').toUpperCase().match(/../g).join(':'));
  equal(peer.raw.toString('base64'), cert.replace(/-.*-|\s/g, ''));
  deepEqual([tls.checkServerIdentity('localhost', peer), tls.checkServerIdentity('other', peer).host], [undefined, 'other']);
  equal(await greet(socket), 'hello');
});

test('connections that are allowed', async () => {
  for (const options of [
    { host: 'localhost', family: 4, servername: undefined },
    { ca: [Buffer.from(`\ufeff${ca.replaceAll('\n', '\r\n')}`)] },
    { ca: undefined, secureContext: tls.createSecureContext({ ca }) },
    { ca: [...tls.rootCertificates, ca] },
    { maxVersion: 'TLSv1.2' },
    { servername: 'other', checkServerIdentity() {} },
    { ca: undefined, rejectUnauthorized: false },
    { port: MUTUAL, cert, key },
  ]) equal(await greet(tls.connect({ ...trusting, ...options })), 'hello');
});

test('connections that are not', async () => {
  for (const [options, code] of [
    [{ ca: undefined }, 'UNABLE_TO_VERIFY_LEAF_SIGNATURE'],
    [{ ca: undefined, rejectUnauthorized: null }, 'UNABLE_TO_VERIFY_LEAF_SIGNATURE'],
    [{ ca: undefined, checkServerIdentity() {} }, 'UNABLE_TO_VERIFY_LEAF_SIGNATURE'],
    [{ servername: 'other' }, 'ERR_TLS_CERT_ALTNAME_INVALID'],
    [{ servername: undefined }, 'ERR_TLS_CERT_ALTNAME_INVALID'],
    [{ checkServerIdentity: () => Object.assign(new Error('not pinned'), { code: 'PIN' }) }, 'PIN'],
    [{ maxVersion: 'TLSv1.1' }, 'ERR_SSL_NO_PROTOCOLS_AVAILABLE'],
    [{ port: MUTUAL }, 'ERR_SSL_TLSV13_ALERT_CERTIFICATE_REQUIRED'],
  ]) {
    const socket = tls.connect({ ...trusting, ...options }).resume();
    await rejects(once(socket, 'end'), { code });
  }
});

test('nothing that was written reaches a server that is not trusted', async () => {
  await rejects(once(https.get({ ...trusting, ca: undefined, path: '/?tag=secret' }), 'response'), { code: 'UNABLE_TO_VERIFY_LEAF_SIGNATURE' });
  equal((await echoOf(https.get({ ...trusting, path: '/counters' })))['secret requests'], undefined);
});

test('a server that does not speak TLS', async () => {
  for (const [reply, code] of [['', 'ECONNRESET'], ['HTTP/1.1 400 Bad Request\r\n\r\n', 'ERR_SSL_WRONG_VERSION_NUMBER']]) {
    const server = net.createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end(reply)));
    await serving(server, (target) => rejects(once(tls.connect(target), 'secureConnect'), { code }));
  }
});

test('over a socket that is connecting, one that is connected, and any duplex stream', async () => {
  const plain = () => net.connect(OPEN, host);
  const overheard = [];
  const connected = plain().on('data', (bytes) => overheard.push(bytes));
  await once(connected, 'connect');
  const wrapped = plain();
  const duplex = new Duplex({ read() {}, write: (bytes, _, done) => wrapped.write(bytes, done), final: (done) => wrapped.end(done) });
  wrapped.on('data', (bytes) => duplex.push(bytes)).on('end', () => duplex.push(null));
  for (const socket of [() => connected, () => duplex, plain]) {
    equal(await greet(tls.connect({ socket: socket(), servername: 'localhost', ca })), 'hello');
  }
  deepEqual(overheard, []);
});

test('https sends large bodies, and shares a connection only between equal settings', async () => {
  const body = 'x'.repeat(300_000);
  const first = await echoOf(https.request({ ...trusting, method: 'POST' }).end(body));
  equal(first.body === body, true);
  await new Promise(setImmediate);
  equal((await echoOf(https.get(trusting))).connection, first.connection);
  await echoOf(https.get({ ...trusting, ca: undefined, rejectUnauthorized: false }));
  await new Promise(setImmediate);
  await rejects(echoOf(https.get({ ...trusting, ca: undefined })), { code: 'UNABLE_TO_VERIFY_LEAF_SIGNATURE' });
});

test('options that cannot be honoured are refused', () => {
  for (const [options, code] of [
    [{ ciphers: 'RC4' }, 'ERR_SSL_NO_CIPHER_MATCH'],
    [{ ciphers: 'DEFAULT:@SECLEVEL=4' }, 'ERR_UNSUPPORTED_OPERATION'],
    [{ ecdhCurve: 'X448' }, 'ERR_UNSUPPORTED_OPERATION'],
    [{ sigalgs: 'ECDSA+SHA256' }, 'ERR_UNSUPPORTED_OPERATION'],
    [{ pskCallback() {} }, 'ERR_UNSUPPORTED_OPERATION'],
    [{ pfx: 'a' }, 'ERR_CRYPTO_OPERATION_FAILED'],
    [{ crl: 'a' }, 'ERR_OSSL_PEM_NO_START_LINE'],
    [{ ca: 'not PEM' }, 'ERR_OSSL_PEM_NO_START_LINE'],
    [{ ca: 1 }, 'ERR_INVALID_ARG_TYPE'],
    [{ cert: ca, key }, 'ERR_OSSL_X509_KEY_VALUES_MISMATCH'],
    [{ ALPNProtocols: [''] }, 'ERR_OUT_OF_RANGE'],
  ]) throws(() => tls.connect({ ...trusting, ...options }), { code });
  throws(() => https.get({ ...trusting, agent: new http.Agent() }), { code: 'ERR_INVALID_PROTOCOL' });
  throws(() => tls.createServer().on('resumeSession', () => {}), { code: 'ERR_UNSUPPORTED_OPERATION' });
});

test('a version 1 certificate is accepted without verification, from the holder of its key', async () => {
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
    const lax = { host, port: OLD, maxVersion, rejectUnauthorized: false };
    const socket = tls.connect(lax);
    await once(socket, 'secureConnect');
    deepEqual([socket.authorized, socket.getPeerCertificate().subject.CN], [false, 'localhost']);
    equal(await greet(socket), 'hello');
    const impostor = tls.connect({ ...lax, port: OLD_WITH_WRONG_KEY });
    await rejects(once(impostor, 'secureConnect'), { code: 'CERT_SIGNATURE_FAILURE' });
    await rejects(once(tls.connect({ ...lax, rejectUnauthorized: true }), 'secureConnect'), { code: 'DEPTH_ZERO_SELF_SIGNED_CERT' });
  }
  await rejects(fetch(`https://${host}:${OLD}`), { name: 'TypeError' });
  process.env.NODE_TLS_REJECT_UNAUTHORIZED = '0';
  equal((await (await fetch(`https://${host}:${OLD}`)).json()).method, 'GET');
  delete process.env.NODE_TLS_REJECT_UNAUTHORIZED;
});

test("a client's certificate may be of version 1, and must match its key", async () => {
  equal(await greet(tls.connect({ ...trusting, cert: VERSION_1, key: VERSION_1 })), 'hello');
  throws(() => tls.connect({ ...trusting, cert: VERSION_1, key }), { code: 'ERR_OSSL_X509_KEY_VALUES_MISMATCH' });
});

test('over a socket of another caller, events and writes keep their async context', async () => {
  const user = new AsyncLocalStorage();
  const see = (store, start) => new Promise((resolve) => user.run(store, start, () => resolve(user.getStore())));
  const plain = user.run('bob', () => net.connect(OPEN, host));
  await once(plain, 'connect');
  const socket = user.run('ada', () => tls.connect({ socket: plain, servername: 'localhost', ca }));
  const seen = await Promise.all([
    see('eve', (done) => socket.on('secureConnect', done)),
    see('eve', (done) => socket.on('data', done)),
    see('eve', (done) => socket.write('GET / HTTP/1.1\r\nHost: a\r\n\r\n', done)),
  ]);
  socket.destroy();
  deepEqual(seen, ['ada', 'ada', 'eve']);
});
