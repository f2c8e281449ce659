// Runs one check of projects.mjs. It uses node:http, since fetch adds headers and may not resolve NAME.localhost.
import { once } from 'node:events';
import http from 'node:http';
import { inspect } from 'node:util';
import zlib from 'node:zlib';

const DECODERS = { gzip: zlib.gunzipSync, br: zlib.brotliDecompressSync };

async function ask(url, { body, method = body ? 'POST' : 'GET', headers } = {}) {
  const request = http.request({
    host: '127.0.0.1',
    port: url.port,
    path: url.pathname + url.search,
    method,
    headers: { host: url.host, ...headers },
    signal: AbortSignal.timeout(30_000),
  });
  // An error after the response has started also fails the reading of its body.
  const [response] = await once(request.on('error', () => {}).end(body), 'response');
  const chunks = [];
  for await (const chunk of response) chunks.push(chunk);
  const decode = DECODERS[response.headers['content-encoding']] ?? ((bytes) => bytes);
  const text = String(decode(Buffer.concat(chunks)));
  return { url, status: response.statusCode, headers: response.headers, chunks, text };
}

function expect(what, got, wanted) {
  if (wanted instanceof RegExp ? wanted.test(got ?? '') : got === wanted) return;
  const show = (value) => inspect(value, { maxStringLength: 160, breakLength: Infinity });
  throw new Error(`expected ${what} ${show(wanted)}, got ${show(got)}`);
}

function expectStatus(answer, wanted) {
  if (answer.status === wanted) return;
  const cause = answer.headers['isoproc-error'] ?? JSON.stringify(answer.text.slice(0, 160));
  throw new Error(`expected status ${wanted} from ${answer.url.pathname}, got ${answer.status} (${cause})`);
}

async function page(url, options) {
  const answer = await ask(url, options);
  expectStatus(answer, 200);
  return answer;
}

async function submit(url, values) {
  const { text } = await page(url);
  expect('a page with', text, /<form/);
  const attribute = (tag, name) => new RegExp(` ${name}="([^"]*)"`, 'i').exec(tag)?.[1] ?? '';
  const [form] = /<form[^>]*>/.exec(text);
  const fields = attribute(form, 'enctype') === 'multipart/form-data' ? new FormData() : new URLSearchParams();
  for (const [input] of text.matchAll(/<input[^>]*>/g)) {
    const name = attribute(input, 'name');
    fields.append(name, values[name] ?? attribute(input, 'value'));
  }
  const encoded = new Response(fields);
  const headers = { 'content-type': encoded.headers.get('content-type'), accept: 'text/html', origin: url.origin };
  return ask(new URL(attribute(form, 'action'), url), { headers, body: await encoded.bytes() });
}

async function answerTo(url, check) {
  if (check.form) return submit(url, check.form);
  if (check.find) {
    const { text } = await page(url);
    expect('a page with', text, check.find);
    return ask(new URL(check.find.exec(text)[0], url));
  }
  if (check.revalidate) {
    const { etag } = (await page(url)).headers;
    expect('etag', etag, /"/);
    return ask(url, { headers: { 'if-none-match': etag } });
  }
  return ask(url, check);
}

export function describe({ path, body, form, method = body || form ? 'POST' : 'GET', find, revalidate, headers }) {
  const details = [find && 'its chunk', revalidate && 'revalidated', ...Object.values(headers ?? {})].filter(Boolean);
  return `${method} ${path}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
}

/** Throws at the first thing that is wrong. */
export async function verify(origin, check) {
  const answer = await answerTo(new URL(check.path, origin), check);
  expectStatus(answer, check.status ?? 200);
  for (const [name, pattern] of Object.entries(check.answers ?? {})) {
    expect(name, [answer.headers[name]].flat().join('\n'), pattern);
  }
  if (check.text !== undefined) expect('the body', answer.text, check.text);
  if (check.parts) {
    const [first, last] = check.parts;
    expect('the body', answer.text, new RegExp(`${first}.*${last}`, 's'));
    let early = '';
    for (const chunk of answer.chunks) if (!early.includes(first)) early += chunk;
    if (early.includes(last)) throw new Error(`"${first}" was held back until "${last}"`);
  }
  if (check.follow) {
    const cookie = (answer.headers['set-cookie'] ?? []).map((line) => line.split(';')[0]).join('; ');
    const next = await page(new URL(answer.headers.location, answer.url), { headers: cookie ? { cookie } : {} });
    expect('the next page', next.text, check.follow);
  }
}
