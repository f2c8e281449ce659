// Runs with 4 files, 4 sockets and 32 MiB. Its arguments are the ports of five servers that keep connections open.

import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import tls from 'node:tls';
import { equal, rejects, test, throws } from './harness.mjs';

const over = (limit) => ({ code: 'ERR_LIMIT_EXCEEDED', limit });
const listening = async (server) => (await once(server.listen(0, '127.0.0.1'), 'listening'), server);
const connect = async (port) => {
  const socket = net.connect(port, '127.0.0.1');
  await once(socket, 'connect');
  return socket;
};

test('files, folders and watchers count until they are closed', () => {
  const [fd, folder, watcher] = [fs.openSync('harness.mjs'), fs.opendirSync('.'), fs.watch('.')];
  const last = fs.openSync('harness.mjs');
  for (const open of [fs.openSync, fs.opendirSync, fs.watch]) throws(() => open('.'), over('files'));
  fs.closeSync(fd);
  fs.closeSync(last);
  folder.closeSync();
  watcher.close();
  Array.from({ length: 4 }, () => fs.openSync('.')).forEach((again) => fs.closeSync(again));
});

test('a file that is larger than the budget is not read', async () => {
  fs.writeFileSync('sparse', '');
  fs.truncateSync('sparse', 2 ** 30);
  throws(() => fs.readFileSync('sparse'), over('memory'));
  await rejects(fs.promises.readFile('sparse'), over('memory'));
});

test('the certificates of a secure context count', () => {
  const crl = `-----BEGIN X509 CRL-----${'A'.repeat(1 << 20)}-----END X509 CRL-----`;
  throws(() => tls.createSecureContext({ crl: Array(8).fill(crl) }), over('memory'));
});

test('the copies of writes count', () => {
  const fd = fs.openSync('written', 'w');
  throws(() => fs.writevSync(fd, Array(100).fill(Buffer.alloc(2 ** 20))), over('memory'));
  fs.closeSync(fd);
});

test('listeners and both ends of connections count, and waiting for more has an end', async () => {
  const listen = () => listening(net.createServer());
  const server = await listen();
  const { port } = server.address();
  const [first, [accepted]] = await Promise.all([connect(port), once(server, 'connection')]);
  const unaccepted = await connect(port);
  await rejects(listen(), over('sockets'));
  const files = Array.from({ length: 4 }, () => fs.openSync('.'));
  await Promise.all([
    rejects(connect(port), over('sockets')),
    rejects(fetch(`http://127.0.0.1:${port}`).catch((error) => Promise.reject(error.cause)), over('sockets')),
    rejects(fs.promises.open('.'), over('files')),
  ]);
  files.forEach((fd) => fs.closeSync(fd));
  first.destroy();
  const [late] = await once(server, 'connection');
  for (const socket of [accepted, unaccepted, late]) socket.destroy();
  await once(server.close(), 'close');
});

test("fetch's idle connections make way for new ones", async () => {
  for (const port of process.argv.slice(2)) equal((await fetch(`http://127.0.0.1:${port}`)).status, 200);
});
