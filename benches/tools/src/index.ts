import { type Order, type Payment, describe, orders, total } from './orders.js';

type Route = (request: Request, url: URL) => Response | Promise<Response>;

const routes: Record<string, Route | undefined> = {
  'GET /orders': () => Response.json(orders.where('state', 'open').map((order) => ({ ...order, total: total(order) }))),

  async 'POST /orders'(request) {
    const lines: Order['lines'] = await request.json();
    return Response.json(orders.add((id) => ({ id, state: 'open', lines })), { status: 201 });
  },

  async 'POST /payments'(request, url) {
    const payment: Payment = await request.json();
    const order = orders.update(Number(url.searchParams.get('order')), { state: 'paid', payment });
    return order ? new Response(`Paid by ${describe(payment)}`) : new Response('No such order', { status: 404 });
  },
};

export default {
  async fetch(request: Request): Promise<Response> {
    const url = new URL(request.url);
    return routes[`${request.method} ${url.pathname}`]?.(request, url) ?? new Response('Not found', { status: 404 });
  },
};
