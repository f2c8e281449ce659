import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { duplexPair } from 'node:stream';
import tls from 'node:tls';
import { inspect } from 'node:util';
import { deepEqual, equal, test } from '../harness.mjs';
import { serving, textOf } from '../net/helpers.mjs';
import { ca, connected, identity, meet, usual } from './helpers.mjs';

test('versions, suites and groups', async () => {
  const look = (socket) => `${socket.getProtocol()} ${socket.getCipher().name}`;
  const two = 'ECDHE-ECDSA-CHACHA20-POLY1305:ECDHE-ECDSA-AES128-GCM-SHA256';
  for (const [server, client, expected] of [
    [{}, {}, 'TLSv1.3 TLS_AES_256_GCM_SHA384'],
    [{ ciphers: 'TLS_AES_128_GCM_SHA256' }, {}, 'TLSv1.3 TLS_AES_128_GCM_SHA256'],
    [{ ciphers: two }, { maxVersion: 'TLSv1.2' }, 'TLSv1.2 ECDHE-ECDSA-CHACHA20-POLY1305'],
    [{ ciphers: two, honorCipherOrder: false }, { maxVersion: 'TLSv1.2' }, 'TLSv1.2 ECDHE-ECDSA-AES128-GCM-SHA256'],
    [{ ciphers: 'ECDHE+AESGCM:!AES128:!aNULL', maxVersion: 'TLSv1.2' }, {}, 'TLSv1.2 ECDHE-ECDSA-AES256-GCM-SHA384'],
    [{ minVersion: 'TLSv1.3' }, { maxVersion: 'TLSv1.2' }, 'ERR_SSL_UNSUPPORTED_PROTOCOL'],
    [{ ciphers: 'TLS_AES_128_GCM_SHA256' }, { ciphers: 'TLS_AES_256_GCM_SHA384' }, 'ERR_SSL_NO_SHARED_CIPHER'],
  ]) equal((await meet({ ...usual, ...server }, client, look)).server, expected);
  const { client } = await meet({ ...identity('common_name'), ecdhCurve: 'P-384' }, { maxVersion: 'TLSv1.2' }, (socket) => socket.getEphemeralKeyInfo());
  deepEqual({ ...client }, { type: 'ECDH', name: 'secp384r1', size: 384 });
});

test('the certificate is chosen by name, and can be replaced', async () => {
  const nameShown = async (server, servername) =>
    (await meet(server, { servername, rejectUnauthorized: false }, (socket) => socket.getPeerCertificate().subject?.CN)).client;
  const server = tls.createServer(usual);
  server.addContext('*.example.test', identity('client'));
  deepEqual([await nameShown(server, 'a.example.test'), await nameShown(server, 'a.b.example.test')], ['ada', 'server']);
  server.setSecureContext(identity('revoked'));
  equal(await nameShown(server, 'other'), 'eve');
  const SNICallback = (name, done) => setImmediate(done, name === 'bad' ? new Error(name) : null, name === 'ada' ? tls.createSecureContext(identity('client')) : null);
  for (const [name, expected] of [['ada', 'ada'], ['other', 'server'], ['bad', 'ECONNRESET']]) {
    equal(await nameShown({ ...usual, SNICallback }, name), expected);
  }
});

test('ALPN', async () => {
  const look = (socket) => socket.alpnProtocol;
  const offer = { ALPNProtocols: ['a', 'b', 'c'] };
  deepEqual(await meet({ ...usual, ALPNProtocols: ['x', 'c', 'a'] }, offer, look), { client: 'c', server: 'c' });
  deepEqual(await meet({ ...usual, ALPNCallback: ({ protocols }) => protocols[1] }, offer, look), { client: 'b', server: 'b' });
  deepEqual(await meet(usual, offer, look), { client: false, server: false });
  for (const server of [{ ALPNProtocols: ['x'] }, { ALPNCallback() {} }]) {
    equal((await meet({ ...usual, ...server }, offer)).client, 'ERR_SSL_TLSV1_ALERT_NO_APPLICATION_PROTOCOL');
  }
});

test('both sides have the same secrets', async () => {
  const { client, server } = await meet(usual, {}, (socket) => socket.exportKeyingMaterial(32, 'label', Buffer.of(1)));
  deepEqual([client.length, client], [32, server]);
  const lines = [[], []];
  const logging = tls.createServer(usual, (socket) => socket.end()).on('keylog', (line) => lines[0].push(`${line}`));
  await serving(logging, async (target) => {
    const socket = tls.connect({ ...target, ca }).on('keylog', (line) => lines[1].push(`${line}`));
    await textOf(socket);
  });
  deepEqual([lines[0].length, lines[0].toSorted()], [5, lines[1].toSorted()]);
});

test("a session resumes with the server's ticket keys, and keeps the client's identity", async () => {
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
    const answer = (socket) => socket.end(`${socket.isSessionReused()} ${socket.getPeerCertificate().subject.CN}`);
    const server = tls.createServer({ ...usual, ca, requestCert: true, maxVersion }, answer);
    await serving(server, async (target) => {
      let session;
      const visit = () => textOf(tls.connect({ ...target, ca, ...identity('client'), session }).on('session', (next) => (session = next)));
      deepEqual([await visit(), await visit(), await visit()], ['false ada', 'true ada', 'true ada']);
      server.setTicketKeys(randomBytes(48));
      equal(await visit(), 'false ada');
    });
  }
});

test('a client that is silent, leaves, or does not speak TLS', async () => {
  const server = tls.createServer({ ...usual, handshakeTimeout: 200 });
  await serving(server, async (target) => {
    for (const [act, code] of [
      [() => {}, 'ERR_TLS_HANDSHAKE_TIMEOUT'],
      [(socket) => socket.end(), 'ECONNRESET'],
      [(socket) => socket.write('*'.repeat(100)), 'ERR_SSL_WRONG_VERSION_NUMBER'],
    ]) {
      act(net.connect(target).on('error', () => {}).resume());
      const [error, socket] = await once(server, 'tlsClientError');
      socket.destroy();
      equal(error.code, code);
    }
  });
});

test('STARTTLS, TLS inside TLS, and a pair of streams', async () => {
  const secureContext = tls.createSecureContext(usual);
  const echo = (stream) => {
    const socket = new tls.TLSSocket(stream, { isServer: true, secureContext });
    return socket.pipe(socket);
  };
  await serving(net.createServer((plain) => plain.write('ready', () => echo(plain))), async (target) => {
    const socket = net.connect(target);
    await once(socket, 'data');
    equal(await textOf((await connected({ socket })).end('one')), 'one');
  });
  await serving(tls.createServer(usual, echo), async (target) => {
    equal(await textOf((await connected({ socket: await connected(target) })).end('two')), 'two');
  });
  const [near, far] = duplexPair();
  echo(far);
  const socket = await connected({ socket: near });
  socket.write('three');
  equal(`${await once(socket, 'data')}`, 'three');
  equal(/PRIVATE KEY/.test(inspect([socket, secureContext], { depth: 6 })), false);
  socket.destroy();
});

test('https carries a large body both ways, and resumes on a new connection', async () => {
  const body = randomBytes(3 << 20);
  const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');
  const server = https.createServer(usual, (request, response) => {
    request.pipe(response.setHeader('seen', `${request.socket.alpnProtocol} ${request.socket.isSessionReused()}`));
  });
  const agent = new https.Agent({ ca, ALPNProtocols: ['h2', 'http/1.1'] });
  await serving(server, async (target) => {
    for (const seen of ['http/1.1 false', 'http/1.1 true']) {
      const [response] = await once(https.request({ ...target, agent, method: 'PUT' }).end(body), 'response');
      deepEqual([response.headers.seen, digest(Buffer.concat(await response.toArray()))], [seen, digest(body)]);
    }
  });
});
