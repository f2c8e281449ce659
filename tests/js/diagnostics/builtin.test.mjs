import diagnostics from 'node:diagnostics_channel';
import { once } from 'node:events';
import http from 'node:http';
import { deepEqual, test } from '../harness.mjs';
import { serving, textOf } from '../net/helpers.mjs';

test('a request is published from listening to its response, and only while there are subscribers', async () => {
  const expected = {
    'tracing:net.server.listen:asyncStart': 'options server',
    'tracing:net.server.listen:asyncEnd': 'server',
    'net.client.socket': 'socket',
    'http.client.request.created': 'request',
    'http.client.request.start': 'request',
    'net.server.socket': 'socket',
    'http.server.response.created': 'request response',
    'http.server.request.start': 'request response server socket',
    'http.server.response.finish': 'request response server socket',
    'http.client.response.finish': 'request response',
  };
  const seen = [];
  const note = (message, name) => seen.push([name, Object.keys(message).toSorted().join(' ')]);
  const exchange = () =>
    serving(http.createServer((_, response) => response.end()), async (target) => textOf((await once(http.get(target), 'response'))[0]));
  for (const name of Object.keys(expected)) diagnostics.subscribe(name, note);
  await exchange();
  for (const name of Object.keys(expected)) diagnostics.unsubscribe(name, note);
  await exchange();
  deepEqual(seen, Object.entries(expected));
});
