// Runs a request's body as an async function's, and answers with the JSON of its result, or with its error.

const AsyncFunction = (async () => {}).constructor;
const range = (length) => Array.from({ length }, (_, index) => index);

export default {
  async fetch(request, env) {
    const run = new AsyncFunction('env', 'KV', 'range', await request.text());
    return run(env, env.KV, range).then(
      (result) => Response.json(result ?? null),
      (error) => new Response(`${error.code}: ${error.message}`),
    );
  },
};
