// The tenant that `caller.mjs` calls.
import { RpcTarget, WorkerEntrypoint } from 'cloudflare:workers';
import { gzipSync } from 'node:zlib';

const events = [];
const never = new Promise(() => {});

class StockError extends RangeError {
  name = 'StockError';
  code = 42;
}

class Base extends WorkerEntrypoint {
  inherited() {
    return 'inherited';
  }
}

export default class extends Base {
  field = () => 'field';

  get currency() {
    return 'EUR';
  }

  async fetch(request) {
    const { pathname } = new URL(request.url);
    if (pathname === '/echo') return new Response(request.body, { status: 201, statusText: 'Echoed' });
    if (pathname === '/throw') throw new Error('secret');
    if (pathname === '/moved') return Response.redirect('http://elsewhere/there', 307);
    if (pathname === '/forged') return new Response('', { headers: { 'isoproc-error': 'cpu' } });
    if (pathname === '/gzip') {
      return new Response(gzipSync('plain'), { headers: { 'content-encoding': 'gzip' }, encodeBody: 'manual' });
    }
    if (pathname === '/broken') {
      let pulls = 0;
      const pull = (out) => (pulls++ < 40 ? out.enqueue(new Uint8Array(16384)) : out.error(new Error('broken')));
      return new Response(new ReadableStream({ pull }));
    }
    if (pathname === '/endless') {
      const pull = (out) => out.enqueue(new Uint8Array(16384));
      return new Response(new ReadableStream({ pull, cancel: () => void events.push('cancelled') }));
    }
    if (pathname === '/hang') {
      events.push('hanging');
      request.signal.addEventListener('abort', () => events.push('aborted'));
      await never;
    }
    const { method, url, headers } = request;
    return Response.json({ method, url, headers: [...headers], body: await request.text(), props: this.ctx.props });
  }

  echo(value) {
    return value;
  }

  count(...args) {
    return args.length;
  }

  props() {
    return this.ctx.props;
  }

  takeEvents() {
    return events.splice(0);
  }

  fail(kind) {
    throw {
      custom: new StockError('sold out', { cause: new TypeError('cause') }),
      dom: new DOMException('gone', 'NotFoundError'),
      text: 'text',
      uncloneable: Object.assign(new Error('kept'), { retry() {} }),
    }[kind];
  }

  stub() {
    return new (class extends RpcTarget {})();
  }

  alarm() {}
}

export class Admin extends WorkerEntrypoint {
  fetch() {
    return new Response('admin');
  }

  whoami() {
    return ['admin', this.ctx.props];
  }
}

export const plain = { twice: (value, env, ctx) => [2 * value, typeof env, typeof ctx.waitUntil], secret: 'secret' };

export const database = new (class {
  query = () => 'rows';
})();
