// The service that caller.mjs calls.
import { WorkerEntrypoint } from 'cloudflare:workers';

export default class extends WorkerEntrypoint {
  fetch() {
    return new Response('hello');
  }

  quote({ item, count }) {
    return { item, total: 4 * count, currency: 'EUR' };
  }
}
