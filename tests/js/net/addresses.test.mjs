import dns from 'node:dns';
import { BlockList, SocketAddress, isIP } from 'node:net';
import { promisify } from 'node:util';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('isIP', () => {
  for (const [family, inputs] of [
    [4, ['0.0.0.0', '127.0.0.1']],
    [6, ['::', '::1', '::ffff:1.2.3.4', 'fe80::1%eth0']],
    [0, ['', '1.2.3', '01.2.3.4', '256.0.0.1', '1.2.3.4%eth0', ':::', '[::1]', 'localhost', null]],
  ]) for (const input of inputs) equal(isIP(input), family, input);
});

test('SocketAddress', () => {
  deepEqual(SocketAddress.parse('[0::1]:81').toJSON(), { address: '::1', port: 81, family: 'ipv6', flowlabel: 0 });
  equal(SocketAddress.parse('name:80'), undefined);
  throws(() => new SocketAddress({ address: '::1' }), { code: 'ERR_INVALID_ADDRESS' });
});

test('a BlockList matches its rules, also after a trip through JSON', () => {
  const list = new BlockList();
  list.addAddress('1.1.1.1');
  list.addRange('2.0.0.5', '2.0.1.5');
  list.addSubnet('fc00::', 7, 'ipv6');
  const copy = new BlockList();
  copy.fromJSON(JSON.stringify(list));
  for (const [address, family, blocked] of [
    ['1.1.1.1', 'ipv4', true],
    ['::ffff:1.1.1.1', 'ipv6', true],
    ['2.0.0.255', 'ipv4', true],
    ['2.0.1.6', 'ipv4', false],
    ['fdff::1', 'ipv6', true],
    ['fe00::', 'ipv6', false],
    ['nonsense', 'ipv4', false],
  ]) deepEqual([list.check(address, family), copy.check(address, family)], [blocked, blocked], address);
});

test('lookup', async () => {
  const loopback = { address: '127.0.0.1', family: 4 };
  deepEqual(await promisify(dns.lookup)('localhost', 4), loopback);
  deepEqual((await dns.promises.lookup('localhost', { all: true, order: 'ipv4first' }))[0], loopback);
  deepEqual(await new Promise((resolve) => dns.lookup('::1', (...results) => resolve(results))), [null, '::1', 6]);
  for (const options of [{ family: 5 }, { hints: 1 }, { order: 'any' }]) {
    throws(() => dns.lookup('localhost', options, () => {}), { code: 'ERR_INVALID_ARG_VALUE' });
  }
});
