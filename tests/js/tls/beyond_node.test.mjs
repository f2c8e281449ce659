// Where isoproc's TLS differs from Node's on purpose.

import { once } from 'node:events';
import net from 'node:net';
import tls from 'node:tls';
import { equal, rejects, test } from '../harness.mjs';
import { serving, textOf } from '../net/helpers.mjs';
import { ca, identity, meet, usual } from './helpers.mjs';

test('a signature with SHA-1 is not trusted', async () => {
  equal((await meet(identity('sha1'), {})).client, 'CA_MD_TOO_WEAK');
});

test('a resumed session is judged again', async () => {
  await serving(tls.createServer(usual, (socket) => socket.on('error', () => {}).end()), async (target) => {
    let session;
    await textOf(tls.connect({ ...target, rejectUnauthorized: false }).on('session', (next) => (session = next)));
    const socket = tls.connect({ ...target, session });
    await rejects(once(socket, 'secureConnect'), { code: 'UNABLE_TO_GET_ISSUER_CERT_LOCALLY' });
    equal(socket.isSessionReused(), true);
  });
});

test("a context that is chosen by name and has no authorities uses the server's", async () => {
  const server = tls.createServer({ ...usual, ca, requestCert: true });
  server.addContext('localhost', identity('common_name'));
  equal((await meet(server, identity('client'), (socket) => socket.authorized)).server, true);
});

test('a handshake that is kept alive byte by byte times out and is closed', async () => {
  const server = tls.createServer({ ...usual, handshakeTimeout: 100 });
  await serving(server, async (target) => {
    const socket = net.connect(target).on('error', () => {}).resume();
    socket.write(Buffer.of(22, 3, 1, 0x3f, 0));
    const timer = setInterval(() => socket.write('x'), 10);
    const [error, refused] = await once(server, 'tlsClientError');
    clearInterval(timer);
    equal(`${error.code} ${refused.destroyed}`, 'ERR_TLS_HANDSHAKE_TIMEOUT true');
  });
});

test('an OCSP response is stapled as it is given', async () => {
  const server = tls.createServer(usual, (socket) => socket.end());
  server.on('OCSPRequest', (certificate, issuer, done) => done(null, issuer));
  await serving(server, async (target) => {
    const [response] = await once(tls.connect({ ...target, ca, requestOCSP: true }).resume(), 'OCSPResponse');
    equal(response.toString('base64'), identity('intermediate').cert.split('-----')[2].replaceAll('\n', ''));
  });
});
