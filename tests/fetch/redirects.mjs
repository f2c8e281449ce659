import { deepEqual, equal, test } from '../js/harness.mjs';
import { A, B, at, bytes, counter, echo, fails } from './helpers.mjs';

const redirect = (status, to) => at('/redirect', { status, to });

test('the status decides whether the method and the body are kept', async () => {
  for (const [status, method, after] of [
    [301, 'POST', 'GET'],
    [302, 'POST', 'GET'],
    [302, 'PUT', 'PUT'],
    [303, 'PUT', 'GET'],
    [307, 'POST', 'POST'],
    [308, 'POST', 'POST'],
  ]) {
    const seen = await echo(redirect(status, '/'), { method, body: 'data' });
    const kept = after === method;
    deepEqual([seen.method, seen.body, 'content-type' in seen.headers], [after, kept ? 'data' : '', kept], `${status} ${method}`);
  }
});

test('the response names where it came from', async () => {
  const response = await fetch(redirect(302, 'café?x#y'));
  deepEqual([response.redirected, response.url], [true, `${A}/caf%C3%A9?x`]);
});

test('credentials stay with their origin', async () => {
  const headers = { authorization: 'secret', cookie: 'secret', 'proxy-authorization': 'secret', other: 'public' };
  const received = async (to) => {
    const seen = await echo(redirect(302, to), { headers });
    return Object.keys(headers).filter((name) => name in seen.headers);
  };
  deepEqual(await received(A), Object.keys(headers));
  deepEqual(await received(B), ['other']);
  deepEqual(await received(at('/redirect', { status: 302, to: A }, B)), ['other']);
});

test('modes', async () => {
  const response = await fetch(redirect(301, '/there'), { redirect: 'manual' });
  deepEqual([response.status, response.headers.get('location'), await response.text()], [301, '/there', 'moved']);
  await fails(fetch(redirect(301, '/'), { redirect: 'error' }), 'ERR_UNEXPECTED_REDIRECT');
  await fails(fetch(redirect(301, B), { mode: 'same-origin' }), 'ERR_CROSS_ORIGIN');
});

test('a loop ends after 20 redirects', async () => {
  await fails(fetch(at('/redirect', { status: 302, tag: 'loop' })), 'ERR_TOO_MANY_REDIRECTS');
  equal(await counter('loop requests'), 21);
});

test('some redirects cannot be followed', async () => {
  for (const to of ['data:,x', 'http://[', A.replace('//', '//user:password@')]) {
    await fails(fetch(redirect(302, to)), 'ERR_INVALID_REDIRECT');
  }
  const streamed = () => ({ method: 'POST', body: ReadableStream.from([bytes('x')]), duplex: 'half' });
  await fails(fetch(redirect(307, '/'), streamed()), 'ERR_INVALID_REDIRECT');
  equal((await echo(redirect(303, '/'), streamed())).method, 'GET');
});
