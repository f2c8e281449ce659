// `/WORKLOAD` answers with the microseconds that one of its KV calls took. `/small` and `/large` make one round of calls.

const SECONDS = 1;
const KEYS = 1000;
const VALUE = 'v'.repeat(100);

const put = (KV, n) => KV.put(`key${n % KEYS}`, VALUE + n);
const get = async (KV, n) => (await KV.get(`key${n % KEYS}`)).length;

/** Each has a call, and how many of those are in flight. */
const WORKLOADS = {
  put: [put, 1],
  put_64: [put, 64],
  get: [get, 1],
  get_64: [get, 64],
  list_1000: [(KV) => KV.list({ prefix: 'key' }), 1],
};

async function measure(KV, [call, width]) {
  const start = Date.now();
  let calls = 0;
  const repeat = async () => {
    while (Date.now() - start < SECONDS * 1000) await call(KV, calls++);
  };
  await Promise.all(Array.from({ length: width }, repeat));
  return ((Date.now() - start) * 1000) / calls;
}

export default {
  async fetch(request, { KV }) {
    const name = new URL(request.url).pathname.slice(1);
    if (name in WORKLOADS) return Response.json(await measure(KV, WORKLOADS[name]));
    if (name === 'fill') await Promise.all(Array.from({ length: KEYS }, (_, n) => put(KV, n)));
    if (name === 'small') await get(KV, 0);
    if (name === 'large') {
      await KV.put('large', new Uint8Array(25 << 20).fill(Math.random() * 256));
      await KV.get('large', 'arrayBuffer');
    }
    return Response.json(0);
  },
};
