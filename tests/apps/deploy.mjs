// node tests/apps/deploy.mjs BINARY [WRANGLER_VERSION...]
// Takes a project through its life with the real wrangler, under a tenant's token.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { TOOL_ENV, built } from './build.mjs';

const [binary, ...versions] = process.argv.slice(2);
const ADMIN_TOKEN = 'the-operators-token';

const PROJECT = {
  'public/a.txt': 'static',
  'public/_redirects': '/old /a.txt 301',
  'src/greeting.txt': 'hello',
  'src/empty.wasm': '\0asm\x01\0\0\0',
  'src/index.ts': `import greeting from './greeting.txt';
import wasm from './empty.wasm';
interface Env { WORD: string; KEY?: string; KV: any }
export default {
  async fetch(request: Request, { WORD, KEY, KV }: Env) {
    console.log('asked for', new URL(request.url).pathname);
    if (request.url.endsWith('/stack')) return new Response(new Error().stack);
    return Response.json([greeting, wasm instanceof WebAssembly.Module, WORD, KEY, await KV.get('key')]);
  },
  scheduled() {},
};`,
  'src/broken.ts': 'const limit: number = 1;\n\nthrow new RangeError(`over ${limit}`);\nexport default {};',
  'src/old.js': "addEventListener('fetch', (event) => event.respondWith(new Response(WORD)));",
};

const SETTINGS = {
  name: 'shop',
  main: 'src/index.ts',
  compatibility_date: '2025-01-01',
  assets: { directory: 'public' },
  vars: { WORD: 'first' },
  triggers: { crons: ['1 2 3 4 *'] },
  upload_source_maps: true,
  observability: { enabled: true },
};

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'isoproc-deploy-'));
process.on('exit', () => fs.rmSync(root, { recursive: true }));

function write(name, content) {
  fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
  fs.writeFileSync(path.join(root, name), content);
}

async function until(condition, describe) {
  for (const end = Date.now() + 60_000; !(await condition()); await sleep(50)) assert(Date.now() < end, describe());
}

/** Starts a process that ends with this one, and collects its output. */
function start(file, args, options) {
  const child = spawn(file, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const started = { child, output: '' };
  for (const pipe of [child.stdout, child.stderr]) pipe.on('data', (chunk) => started.output += chunk);
  process.on('exit', () => child.kill());
  return started;
}

async function serve(version) {
  write(`tenants-${version}/isoproc.toml`, 'tenants.shop.hosts = ["shop.example"]');
  const args = ['serve', path.join(root, `tenants-${version}`), '--listen', '0', '--admin', '0'];
  const server = start(path.resolve(binary), args, { env: { ISOPROC_ADMIN_TOKEN: ADMIN_TOKEN } });
  await until(() => /admin on .*\n/.test(server.output), () => server.output);
  const [port, adminPort] = ['listening', 'admin'].map((word) => server.output.match(`${word} on .*:(\\d+)`)[1]);
  return {
    child: server.child,
    api: `http://127.0.0.1:${adminPort}/client/v4`,
    async get(url, host = 'shop.localhost') {
      const [response] = await once(http.get({ host: '127.0.0.1', port, path: url, headers: { host }, agent: false }), 'response');
      return response.statusCode === 200 ? text(response) : response.resume().statusCode;
    },
    async admin(method, url) {
      const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
      return (await fetch(`http://127.0.0.1:${adminPort}${url}`, { method, headers })).json();
    },
  };
}

async function check(version) {
  write(`wrangler-${version}/package.json`, JSON.stringify({ dependencies: { wrangler: version } }));
  const cli = path.join(built(path.join(root, `wrangler-${version}`)), 'node_modules/wrangler/bin/wrangler.js');
  const server = await serve(version);
  const { token } = await server.admin('POST', '/tenants/shop/tokens');
  const env = {
    ...TOOL_ENV,
    CLOUDFLARE_ACCOUNT_ID: 'any',
    CLOUDFLARE_API_BASE_URL: server.api,
    CLOUDFLARE_API_TOKEN: token,
    NO_COLOR: '1',
    WRANGLER_LOG_PATH: path.join(root, 'logs'),
  };
  const cwd = path.join(root, 'project');
  const run = (line, code, input = '') => {
    const options = { cwd, env, input, encoding: 'utf8', timeout: 120_000 };
    const { status, stdout, stderr } = spawnSync(process.execPath, [cli, ...line.split(' ')], options);
    assert.equal(status, code, `wrangler ${line}\n${stdout}${stderr}`);
    return stdout + stderr;
  };
  const wrangler = (line, input) => run(line, 0, input);
  const refused = (line, words) => assert.match(run(line, 1), words);
  const answers = async (...rest) => assert.equal(await server.get('/'), JSON.stringify(['hello', true, ...rest]));

  for (const [name, content] of Object.entries(PROJECT)) write(`project/${name}`, content);
  write('project/wrangler.json', JSON.stringify(SETTINGS));
  const [id] = wrangler('kv namespace create KV').match(/[0-9a-f]{32}/);
  const configure = (more) => write('project/wrangler.json', JSON.stringify({ ...SETTINGS, kv_namespaces: [{ binding: 'KV', id }], ...more }));
  const kv = (line) => wrangler(`kv ${line} --binding KV${version.startsWith('3.') ? '' : ' --remote'}`);
  configure();
  kv('key put key seeded --metadata {"n":1}');

  wrangler('deploy');
  await answers('first', null, 'seeded');
  assert.deepEqual([await server.get('/a.txt'), await server.get('/old')], ['static', 301]);
  assert.match(await server.get('/stack'), /src\/index\.ts:7:/);
  assert.equal((await server.admin('POST', '/tenants/shop/scheduled')).cron, '1 2 3 4 *');

  wrangler('secret put KEY', 'hush');
  wrangler('deploy --var WORD:second');
  await answers('second', 'hush', 'seeded');
  assert.match(wrangler('secret list'), /"name": "KEY"/);
  assert.equal(wrangler('versions list').match(/Version ID/g).length, 3);
  assert.match(wrangler('deployments list'), /Secret Change/);
  wrangler('rollback --yes');
  await answers('first', 'hush', 'seeded');

  refused('deploy src/broken.ts', /RangeError: over 1[^]*broken\.ts:3/);
  refused('deploy --name other', /this token is for the Worker "shop" alone/);
  refused('d1 list', /isoproc does not support GET/);
  configure({ r2_buckets: [{ binding: 'FILES', bucket_name: 'files' }] });
  refused('deploy', /isoproc does not support/);
  await answers('first', 'hush', 'seeded');
  configure();

  const tail = start(process.execPath, [cli, 'tail', '--format', 'pretty'], { cwd, env });
  const isShown = async () => (await server.get('/tailed')) && /GET http:\/\/shop.localhost\/tailed - Ok.*\n.*asked for \/tailed/.test(tail.output);
  await until(isShown, () => tail.output);
  tail.child.kill('SIGINT');

  write('project/bulk.json', JSON.stringify(Array.from({ length: 2500 }, (_, index) => ({ key: `k${index}`, value: `${index}` }))));
  kv('bulk put bulk.json');
  assert.equal(kv('key list').match(/"name"/g).length, 2501);
  assert.match(kv('key get k2499'), /2499/);
  kv('key delete key');
  write('project/secrets.json', '{ "KEY": "changed", "OTHER": "more" }');
  wrangler('secret bulk secrets.json');
  await answers('first', 'changed', null);

  const [, uploaded] = wrangler('versions upload --var WORD:third').match(/Version ID: (\S+)/);
  await answers('first', 'changed', null);
  wrangler(`versions deploy ${uploaded}@100 --yes`);
  await answers('third', 'changed', null);

  configure({ routes: ['shop.example/*'] });
  wrangler('deploy');
  wrangler('deploy');
  assert.deepEqual([await server.get('/a.txt', 'shop.example'), await server.get('/a.txt')], ['static', 404]);
  configure({ routes: [{ pattern: 'bank.example', custom_domain: true }] });
  refused('deploy', /only the operator can give it a host name/);

  configure({ assets: undefined });
  wrangler('deploy src/old.js');
  assert.equal(await server.get('/'), 'first');
  wrangler('delete');
  assert.equal(await server.get('/'), 404);
  server.child.kill();
  console.log(`wrangler ${version}: ok`);
}

for (const version of versions.length > 0 ? versions : ['4.173.1']) await check(version);
