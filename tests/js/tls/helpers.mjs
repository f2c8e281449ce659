// Certificates, and both ends of a TLS connection on loopback.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import tls from 'node:tls';
import { serving } from '../net/helpers.mjs';

export const file = (name) => readFileSync(new URL(`certificates/${name}`, import.meta.url));

/** The options for an identity, whose chain goes on with the certificates of `issuers`. */
export const identity = (name, ...issuers) => ({
  key: file(`${name}.pem`),
  cert: [name, ...issuers].map((one) => file(`${one}.pem`)).join(''),
});

export const ca = file('root.pem');
export const usual = identity('server', 'intermediate');

/**
 * Connects a client to a new server, which says `hello`. Gives what `look(socket)` returns on each side once that side is
 * secure, or the code of the error that the side has seen.
 */
export function meet(serverOptions, clientOptions, look = () => 'secure') {
  const server = serverOptions instanceof tls.Server ? serverOptions : tls.createServer(serverOptions);
  return serving(server, async (target) => {
    const onServer = new Promise((resolve) => {
      server.once('tlsClientError', (error) => resolve(error.code));
      server.once('secureConnection', (socket) => {
        resolve(look(socket));
        socket.on('error', () => {}).end('hello');
      });
    });
    const socket = tls.connect({ ...target, ca, servername: 'localhost', ...clientOptions });
    let client;
    socket.on('secureConnect', () => (client = look(socket))).on('error', (error) => (client = error.code));
    await new Promise((resolve) => socket.resume().on('close', resolve));
    const outcome = { client, server: await onServer };
    server.removeAllListeners('tlsClientError').removeAllListeners('secureConnection');
    return outcome;
  });
}

export async function connected(options) {
  const socket = tls.connect({ ca, servername: 'localhost', ...options });
  await once(socket, 'secureConnect');
  return socket;
}
