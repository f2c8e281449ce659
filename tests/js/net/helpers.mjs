// Servers on loopback, for the tests of net and http.

import { once } from 'node:events';

export const host = '127.0.0.1';

/** Runs `body` with the server's `{ host, port }`, and closes the server afterwards. */
export async function serving(server, body) {
  await once(server.listen(0, host), 'listening');
  try {
    return await body({ host, port: server.address().port });
  } finally {
    server.closeAllConnections?.();
    server.close();
  }
}

/** Unlike `for await`, it leaves the writing half of a socket open. */
export async function textOf(stream) {
  const chunks = [];
  await once(stream.on('data', (chunk) => chunks.push(chunk)), 'end');
  return Buffer.concat(chunks).toString();
}
