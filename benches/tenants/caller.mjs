// Passes `/` on to callee.mjs. `/fetch/N` and `/method/N` make N calls in turn, and check each answer.
const calls = {
  fetch: async (prices) => (await (await prices.fetch('http://prices/')).text()) === 'hello',
  method: async (prices) => (await prices.quote({ item: 'tea', count: 3 })).total === 12,
};

export default {
  async fetch(request, env) {
    const [, kind, count] = new URL(request.url).pathname.split('/');
    if (kind === '') return env.PRICES.fetch(request);
    for (let made = 0; made < Number(count); made++) {
      if (!(await calls[kind](env.PRICES))) throw new Error('The answer is wrong');
    }
    return new Response('hello');
  },
};
