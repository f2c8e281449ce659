import dgram from 'node:dgram';
import dns from 'node:dns';
import { once } from 'node:events';
import net from 'node:net';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { host, serving } from '../net/helpers.mjs';

const short = (...numbers) => Buffer.from(numbers.flatMap((number) => [number >> 8, number & 0xff]));
const text = (...parts) => Buffer.concat(parts.map((part) => Buffer.from([part.length, ...Buffer.from(part)])));
/** Points to the name in the question. */
const ASKED = short(0xc00c);
const record = (type, ...data) => Buffer.concat([ASKED, short(type, 1, 0, 60, Buffer.concat(data).length), ...data]);

function answer(query, records, flags = 0) {
  const question = query.subarray(12, query.indexOf(0, 12) + 5);
  return Buffer.concat([query.subarray(0, 2), short(0x8180 | flags, 1, records.length, 0, 0), question, ...records]);
}

/** Runs `body` with a resolver whose only name server replies with what `reply(query)` returns. */
async function resolving(reply, body, port = 0) {
  const server = dgram.createSocket('udp4', (query, from) => {
    const message = reply(query);
    if (message) server.send(message, from.port, from.address);
  });
  await once(server.bind(port, host), 'listening');
  const resolver = new dns.promises.Resolver({ timeout: 2000, tries: 1 });
  resolver.setServers([`${host}:${server.address().port}`]);
  await Promise.resolve(body(resolver)).finally(() => server.close());
}

test('each type of record', async () => {
  for (const [type, records, expected] of [
    ['A', [record(1, Buffer.of(192, 0, 2, 1)), record(1, Buffer.of(192, 0, 2, 2))], ['192.0.2.1', '192.0.2.2']],
    ['AAAA', [record(28, short(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1))], ['2001:db8::1']],
    ['CNAME', [record(5, text('other'), ASKED)], ['other.example.test']],
    ['NS', [record(2, text('ns', 'test', ''))], ['ns.test']],
    ['MX', [record(15, short(10), text('mail'), ASKED)], [{ exchange: 'mail.example.test', priority: 10, type: 'MX' }]],
    ['TXT', [record(16, text('a', 'b')), record(16, text('c'))], [['a', 'b'], ['c']]],
    ['SRV', [record(33, short(1, 2, 3), text('example', 'test', ''))], [{ name: 'example.test', port: 3, priority: 1, weight: 2, type: 'SRV' }]],
    ['CAA', [record(257, Buffer.of(0), text('issue'), Buffer.from('ca.test'))], [{ critical: 0, issue: 'ca.test', type: 'CAA' }]],
    [
      'SOA',
      [record(6, ASKED, text('admin'), ASKED, short(0, 1, 0, 2, 0, 3, 0, 4, 0, 5))],
      { nsname: 'example.test', hostmaster: 'admin.example.test', serial: 1, refresh: 2, retry: 3, expire: 4, minttl: 5 },
    ],
    [
      'NAPTR',
      [record(35, short(1, 2), text('s', 'SIP', ''), text('example', 'test', ''))],
      [{ flags: 's', service: 'SIP', regexp: '', replacement: 'example.test', order: 1, preference: 2 }],
    ],
    ['TLSA', [record(52, Buffer.of(3, 1, 2, 9))], [{ certUsage: 3, selector: 1, match: 2, data: Uint8Array.of(9).buffer }]],
  ]) {
    // Some of Node's records have a `type` that is undefined.
    const plain = (value) => (type === 'TLSA' ? value : JSON.parse(JSON.stringify(value)));
    await resolving((query) => answer(query, records), async (resolver) => deepEqual(plain(await resolver.resolve('example.test', type)), expected));
  }
});

test('times to live, and the names of an address', async () => {
  await resolving((query) => answer(query, [record(1, Buffer.of(192, 0, 2, 1))]), async (resolver) => {
    deepEqual(await resolver.resolve4('example.test', { ttl: true }), [{ address: '192.0.2.1', ttl: 60 }]);
  });
  await resolving((query) => answer(query, [record(12, text('at'), ASKED)]), async (resolver) => {
    deepEqual(await resolver.reverse('192.0.2.1'), ['at.1.2.0.192.in-addr.arpa']);
  });
});

test('failures', async () => {
  for (const [flags, code] of [[0, 'ENODATA'], [3, 'ENOTFOUND'], [2, 'ESERVFAIL'], [5, 'EREFUSED']]) {
    await resolving((query) => answer(query, [], flags), (resolver) => rejects(resolver.resolveMx('a.test'), { code, syscall: 'queryMx', hostname: 'a.test' }));
  }
  const endless = (query) => answer(query, [record(2, short(0xc000 + answer(query, []).length + 12))]);
  await resolving(endless, (resolver) => rejects(resolver.resolveNs('a.test'), { code: /EBADRESP|EBADNAME|ETIMEOUT/ }));
  await resolving(() => {}, async (resolver) => {
    await rejects(resolver.resolve4('a..test'), { code: 'EBADNAME' });
    const cancelled = resolver.resolve4('a.test');
    resolver.cancel();
    await rejects(cancelled, { code: 'ECANCELLED' });
    const hasty = new dns.promises.Resolver({ timeout: 20, tries: 1 });
    hasty.setServers(resolver.getServers());
    await rejects(hasty.resolve4('a.test'), { code: 'ETIMEOUT' });
  });
  throws(() => new dns.Resolver().setServers(['name']), { code: 'ERR_INVALID_IP_ADDRESS' });
});

test('an answer that is truncated is fetched over TCP', async () => {
  const records = Array.from({ length: 100 }, (_, index) => record(1, Buffer.of(192, 0, 2, index)));
  const server = net.createServer((socket) =>
    socket.on('error', () => {}).once('data', (bytes) => {
      const message = answer(bytes.subarray(2), records);
      socket.end(Buffer.concat([short(message.length), message]));
    }),
  );
  await serving(server, ({ port }) =>
    resolving((query) => answer(query, [], 0x200), async (resolver) => equal((await resolver.resolve4('a.test')).length, 100), port),
  );
});
