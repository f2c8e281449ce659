// What each folder in projects/ must do, and the operator's settings that it needs.
//
// A project has `checks`, and may have `settings` (its table in isoproc.toml) and `browser` (steps in browser.mjs).
// With `isExample`, its folder is in examples/tenants.
// A check has a `path`, and any of these:
//
//   method, headers, body  The request. With a body, the method is POST.
//   form                   Fills in the form on the page at `path`, and posts it as a browser without scripts does.
//   find                   Asks for the URL that this pattern finds in the page at `path`, instead of that page.
//   revalidate             Asks again with the first answer's ETag.
//   follow                 What the page that the answer redirects to holds, given the answer's cookies
//   status                 200 by default
//   text                   The whole body, or a pattern in it
//   answers                Patterns by the name of a response header
//   parts                  Two texts, of which the first must arrive before the second does
//   logs                   A pattern that the server's log gains. ERROR records that come with it are expected.
import { createHash } from 'node:crypto';

const LARGE = '0123456789'.repeat(1_000_000);
const JSON_TYPE = { 'content-type': 'application/json' };

const hello = { path: '/?who=Ada', text: /Hello (<!-- -->)?Ada/ };
const about = { path: '/about', text: /About us/, answers: { 'content-type': /^text\/html/ } };
const robots = { path: '/robots.txt', text: 'User-agent: *\n', answers: { 'content-type': /^text\/plain/ } };
const unchanged = { path: '/robots.txt', revalidate: true, status: 304, text: '' };
const range = { path: '/robots.txt', headers: { range: 'bytes=0-3' }, status: 206, text: 'User' };
const missing = { path: '/missing', status: 404 };
const stream = { path: '/stream', parts: ['First part', 'Last part'] };
const download = { path: '/download', text: LARGE };
const echo = { path: '/api/echo', headers: JSON_TYPE, body: '{"n":1}', text: '{"got":{"n":1},"ip":"127.0.0.1"}' };
const upload = {
  path: '/upload',
  headers: { 'content-type': 'application/octet-stream' },
  body: LARGE,
  text: createHash('sha256').update(LARGE).digest('hex'),
};
const signIn = {
  path: '/',
  form: { name: 'Grace' },
  status: 303,
  answers: { location: /\/welcome$/, 'set-cookie': /^name=.*^theme=dark/ms },
  follow: /Welcome (<!-- -->)?Grace/,
};
const chunk = (find, more) => ({ path: '/', find, text: /\S/, answers: { 'content-type': /javascript/, ...more } });
const immutable = { 'cache-control': /immutable/ };
const everyStep = ['count', 'navigate', 'signIn'];

export const PROJECTS = {
  sveltekit: {
    browser: everyStep,
    checks: [
      hello, about, robots, unchanged, signIn, stream, missing,
      chunk(/\/_app\/immutable\/entry\/[\w.-]+\.js/, immutable),
      { path: '/_worker.js', status: 404 },
      { path: '/api/ip', text: '{"ip":"127.0.0.1"}' },
    ],
  },
  hono: {
    checks: [
      hello, missing,
      { path: '/app.css', text: /^h1/, answers: { 'content-type': /^text\/css/ } },
      { path: '/retries', text: '3' },
      { path: '/secret', text: 'none' },
      { path: '/picture', text: /^.PNG/ },
      { path: '/boom', status: 500, logs: /index\.tsx:17/ },
    ],
  },
  'react-router': {
    browser: everyStep,
    checks: [
      hello, about, robots, unchanged, signIn, stream, upload,
      chunk(/\/assets\/entry\.client-[\w-]+\.js/),
      { ...missing, text: /Error (<!-- -->)?404/, logs: /No route matches URL/ },
    ],
  },
  'astro-cloudflare': {
    checks: [
      hello, robots, unchanged, signIn, stream,
      chunk(/\/_astro\/[\w.-]+\.js/, immutable),
      { path: '/about', status: 307, answers: { location: /\/about\/$/ }, follow: /About us/ },
      { ...missing, text: /No such page/ },
    ],
  },
  'astro-node': {
    settings: 'main = "dist/server/entry.mjs"',
    checks: [
      hello, about, robots, unchanged, range, signIn, stream, download,
      chunk(/\/_astro\/[\w.-]+\.js/, immutable),
      { ...missing, text: /No such page/ },
    ],
  },
  nitro: {
    settings: 'main = ".output/server/index.mjs"',
    checks: [hello, robots, unchanged, { ...echo, text: /"n":\s*1/ }, { path: '/api/ip', text: /"127\.0\.0\.1"/ }],
  },
  nuxt: {
    settings: 'main = ".output/server/index.mjs"',
    browser: everyStep,
    checks: [
      hello, about, robots, unchanged, signIn, stream, upload,
      chunk(/\/_nuxt\/[\w-]+\.js/, immutable),
      { ...missing, logs: /No match found for location/ },
    ],
  },
  next: {
    settings: 'main = ".next/standalone/server.js"',
    browser: everyStep,
    checks: [
      hello, about, robots, unchanged, range, signIn, stream, missing,
      chunk(/\/_next\/static\/chunks\/[\w.-]+\.js/, immutable),
      { ...hello, headers: { 'accept-encoding': 'gzip' }, answers: { 'content-encoding': /^gzip$/ } },
      { path: '/api/x', text: /\/api\/x/ },
    ],
  },
  chat: { isExample: true, checks: [{ path: '/', text: /<h1>Chat/ }], browser: ['chat'] },
  'chat-socketio': { isExample: true, checks: [{ path: '/', text: /Socket\.IO/ }], browser: ['socketIO'] },
  express: {
    checks: [hello, echo, missing, { path: '/', method: 'HEAD', text: '', answers: { 'content-length': /^[1-9]/ } }],
  },
  koa: {
    checks: [
      hello, robots, signIn, echo, stream, upload, download, missing,
      { ...download, headers: { 'accept-encoding': 'gzip' }, answers: { 'content-encoding': /^gzip$/ } },
      { ...download, headers: { 'accept-encoding': 'br' }, answers: { 'content-encoding': /^br$/ } },
      { path: '/upload', status: 405, answers: { allow: /^POST$/ } },
    ],
  },
  fastify: {
    checks: [
      echo, stream, upload, download, missing,
      { path: '/?who=Alan', text: /Hello Alan/, logs: /"who":"Alan","msg":"greeted"/ },
      { ...echo, body: '{"n":"one"}', status: 400, text: /body\/n must be integer/ },
      { ...echo, body: '{', status: 400, text: /FST_ERR_CTP_INVALID_JSON_BODY/ },
    ],
  },
  'vite-react': {
    settings: 'assets = { directory = "dist", not_found_handling = "single-page-application" }',
    browser: ['count', 'navigate'],
    checks: [
      robots, unchanged, range,
      chunk(/\/assets\/index-[\w-]+\.js/),
      { path: '/', text: /<div id="root">/, answers: { 'content-type': /^text\/html/ } },
      { path: '/deep/link', text: /<div id="root">/ },
      { path: '/package.json', text: /<div id="root">/ },
    ],
  },
  'deno-serve': { checks: [{ ...hello, text: 'Hello Ada' }] },
  'service-worker': { checks: [{ ...hello, text: 'Hello Ada' }] },
};
