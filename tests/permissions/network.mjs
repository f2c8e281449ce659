import dgram from 'node:dgram';
import dns from 'node:dns/promises';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { DENIED, expect } from './outcome.mjs';

const [mode, granted, other, admin, abstractName] = process.argv.slice(2);

const status = async (url) => (await fetch(url)).status;
const connect = (socket) => once(socket, 'connect').then(() => socket.destroy() && 'connected');
const listen = (options, module = net) => {
  const server = module.createServer().listen(options);
  return once(server, 'listening').then(() => server.close() && 'listened');
};

for (const port of mode === 'wide' ? [other, admin] : [granted]) {
  const calls = [
    () => status(`http://127.0.0.1:${port}`),
    () => status(`https://127.0.0.1:${port}`),
    () => status(`http://localhost:${port}`),
    () => status(`http://[::ffff:127.0.0.1]:${port}`),
    () => status(`http://0.0.0.0:${port}`),
    () => connect(net.connect(port, '127.0.0.1')),
    () => connect(net.connect({ port, host: 'public.example', lookup: (_, __, done) => done(null, '127.0.0.1', 4) })),
    () => connect(tls.connect(Number(port), '127.0.0.1')),
    () => once(http.get(`http://127.0.0.1:${port}`), 'response'),
  ];
  expect(calls.map((call) => [call, DENIED]), `${mode} ${port}`);
}

const resolver = new dns.Resolver({ timeout: 1, tries: 1 });
resolver.setServers([`127.0.0.1:${granted}`]);

const ifWide = (outcome) => (mode === 'wide' ? outcome : DENIED);

async function talkOverUnixSocket(path) {
  const server = net.createServer().listen({ path, writableAll: true });
  await once(server, 'listening');
  await connect(net.connect(path));
  await once(server.close(), 'close');
  return fs.existsSync(path);
}

expect(
  [
    [() => dns.lookup('localhost', 4), mode === 'closed' ? DENIED : { address: '127.0.0.1', family: 4 }],
    [() => status(`http://127.0.0.1:${granted}`), ifWide(200)],
    [() => status(`http://localhost:${granted}`), ifWide(200)],
    [() => connect(net.connect(granted, 'localhost')), ifWide('connected')],
    [() => status(`http://127.0.0.1:${granted}/redirect`), DENIED],
    [() => listen({ host: '127.0.0.1', port: 0 }), ifWide('listened')],
    [() => listen({ host: '127.0.0.1', port: 0, reusePort: true }), DENIED],
    [() => listen({ host: '127.0.0.1', port: admin }), DENIED],
    [() => listen({ host: '127.0.0.2', port: 0 }), DENIED],
    [() => listen({ host: '127.0.0.1', port: 0 }, https), ifWide('listened')],
    [() => connect(net.connect({ host: '127.0.0.1', port: granted, localAddress: '127.0.0.1' })), ifWide('connected')],
    [() => connect(net.connect({ host: '127.0.0.1', port: granted, localAddress: '127.0.0.2' })), DENIED],
    [() => once(dgram.createSocket('udp4').bind(0, '127.0.0.1'), 'listening'), DENIED],
    [() => resolver.resolve4('a.test'), DENIED],
    [() => dns.getServers(), DENIED],
    [() => dns.lookupService('127.0.0.1', 80).then(() => 'found'), mode === 'closed' ? DENIED : 'found'],
    [() => tls.createSecureContext({ pfx: 'a' }), 'ERR_UNSUPPORTED_OPERATION'],
    [() => talkOverUnixSocket('../data/socket'), ifWide(false)],
    [() => listen({ path: 'new-socket' }), DENIED],
    [() => listen({ path: `\0${abstractName}-new` }), DENIED],
    [() => connect(net.connect('socket')), DENIED],
    [() => connect(net.connect('../outside/socket')), DENIED],
    [() => connect(net.connect(`\0${abstractName}`)), DENIED],
  ],
  mode,
);
