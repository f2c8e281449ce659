// Ways to ask the servers of routes.rs.

import { equal, rejects } from '../js/harness.mjs';

export const { A, B } = process.env;

export const at = (path, query, origin = A) => `${origin}${path}?${new URLSearchParams(query)}`;
export const raw = (bytes) => at('/raw', { bytes });
export const pause = () => new Promise((resolve) => setTimeout(resolve, 10));
export const bytes = (text) => new TextEncoder().encode(text);

/** What the server saw of a request. */
export async function echo(url, init) {
  const seen = await (await fetch(url, init)).json();
  return { ...seen, headers: Object.fromEntries(seen.headers) };
}

export async function counter(name) {
  return (await (await fetch(`${A}/counters`)).json())[name] ?? 0;
}

export async function until(name) {
  while ((await counter(name)) === 0) await pause();
}

export async function fails(promise, code, message = 'fetch failed') {
  await rejects(promise, { name: 'TypeError', message });
  await promise.catch(({ cause }) => equal(cause.code, code, cause.message));
}
