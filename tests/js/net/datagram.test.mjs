import dgram from 'node:dgram';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { host } from './helpers.mjs';

async function bound() {
  const socket = dgram.createSocket('udp4');
  await once(socket.bind(0, host), 'listening');
  return socket;
}

test('each form of send makes one datagram', async () => {
  await using receiver = await bound();
  await using sender = dgram.createSocket('udp4');
  const { port } = receiver.address();
  for (const [args, expected] of [
    [['é', port], 'é'],
    [[['a', Buffer.from('b')], port, host], 'ab'],
    [[Buffer.from('abcd'), 1, 2, port, host], 'bc'],
    [['', port, host], ''],
  ]) {
    const [[message, from], sent] = await Promise.all([once(receiver, 'message'), promisify(sender.send).apply(sender, args)]);
    equal(`${message}`, expected);
    deepEqual([sent, from], [message.length, { address: host, family: 'IPv4', port: sender.address().port, size: sent }]);
  }
  await rejects(promisify(sender.send).call(sender, Buffer.alloc(70_000), port, host), { code: 'EMSGSIZE' });
});

test('a connected socket has one peer', async () => {
  await using receiver = await bound();
  await using sender = dgram.createSocket('udp4');
  sender.connect(receiver.address().port, host);
  await once(sender, 'connect');
  deepEqual(sender.remoteAddress(), receiver.address());
  throws(() => sender.send('a', 0, 1, receiver.address().port, host), { code: 'ERR_SOCKET_DGRAM_IS_CONNECTED' });
  sender.send('a');
  equal(`${(await once(receiver, 'message'))[0]}`, 'a');
  sender.disconnect();
  throws(() => sender.remoteAddress(), { code: 'ERR_SOCKET_DGRAM_NOT_CONNECTED' });
});

test('settings and mistakes', async () => {
  const socket = await bound();
  socket.setRecvBufferSize(10_000);
  deepEqual([socket.getRecvBufferSize(), socket.setTTL(5), socket.getSendQueueCount()], [20_000, 5, 0]);
  throws(() => socket.setTTL(256), { code: 'EINVAL' });
  throws(() => socket.bind(0), { code: 'ERR_SOCKET_ALREADY_BOUND' });
  throws(() => socket.send('a', 0, host), { code: 'ERR_SOCKET_BAD_PORT' });
  throws(() => dgram.createSocket('tcp'), { code: 'ERR_SOCKET_BAD_TYPE' });
  await using rival = dgram.createSocket('udp4');
  await rejects(once(rival.bind(socket.address().port, host), 'listening'), { code: 'EADDRINUSE', syscall: 'bind' });
  await once(socket.close(), 'close');
  throws(() => socket.address(), { code: 'ERR_SOCKET_DGRAM_NOT_RUNNING' });
});
