// Both sides of the calls in services.py. The caller answers with its request's body, which has been to the callee.
import { rejects } from 'node:assert';
import { WorkerEntrypoint } from 'cloudflare:workers';

const CALLS = {
  fetch: (callee, { body }) => callee.fetch('http://callee/echo', { method: 'POST', body }),
  method: async (callee, request) => new Response((await callee.echo({ bytes: await request.bytes() })).bytes),
  stream: async (callee, { body }) => new Response(await callee.echo(body)),
  async flood(callee, request) {
    const numbers = await Promise.all(Array.from({ length: 200 }, (_, number) => callee.echo(number)));
    if (numbers.some((number, index) => number !== index)) throw new Error('The answers are mixed up');
    return CALLS.method(callee, request);
  },
  async throw(callee, request) {
    await rejects(callee.absent(), { remote: true });
    return CALLS.method(callee, request);
  },
  async abort(callee, request) {
    await rejects(callee.fetch('http://callee/hang', { signal: AbortSignal.timeout(5) }), { name: 'TimeoutError' });
    return CALLS.fetch(callee, request);
  },
  async cycle(callee, request) {
    if ((await callee.again()) !== 'call_depth') throw new Error('The cycle has met no limit');
    return CALLS.fetch(callee, request);
  },
  wait: (callee) => callee.fetch('http://callee/hang'),
  endless: (callee) => callee.fetch('http://callee/zeros'),

  echo: (_, { body }) => new Response(body),
  hang: (_, { signal }) => new Promise((done) => signal.addEventListener('abort', () => done(new Response()))),
  zeros: () => new Response(new ReadableStream({ pull: (out) => out.enqueue(new Uint8Array(16384)) })),
};

export default class extends WorkerEntrypoint {
  fetch(request) {
    return CALLS[new URL(request.url).pathname.slice(1)](this.env.CALLEE, request);
  }

  echo(value) {
    return value;
  }

  again() {
    return this.env.CALLEE.again().catch((error) => error.limit);
  }
}
