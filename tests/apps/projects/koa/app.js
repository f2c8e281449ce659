import { createHash } from 'node:crypto';
import path from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { bodyParser } from '@koa/bodyparser';
import Router from '@koa/router';
import Koa from 'koa';
import compress from 'koa-compress';
import serve from 'koa-static';

async function* parts() {
  yield 'First part\n';
  await sleep(1000);
  yield 'Last part\n';
}

const router = new Router();
router.get('/', (ctx) => {
  ctx.body = `<h1>Hello ${ctx.query.who ?? 'world'}</h1><form method="post"><input name="name"></form>`;
});
router.post('/', (ctx) => {
  ctx.cookies.set('name', ctx.request.body.name, { signed: true }).set('theme', 'dark');
  ctx.status = 303;
  ctx.redirect('/welcome');
});
router.get('/welcome', (ctx) => {
  ctx.body = `<h1>Welcome ${ctx.cookies.get('name', { signed: true })}</h1>`;
});
router.post('/api/echo', (ctx) => {
  ctx.body = { got: ctx.request.body, ip: ctx.ip };
});
router.get('/stream', (ctx) => {
  ctx.body = Readable.from(parts());
});
router.post('/upload', async (ctx) => {
  const hash = createHash('sha256');
  for await (const chunk of ctx.req) hash.update(chunk);
  ctx.body = hash.digest('hex');
});
router.get('/download', (ctx) => {
  ctx.body = '0123456789'.repeat(1_000_000);
});

new Koa({ keys: ['not a secret'] })
  .use(compress())
  .use(bodyParser())
  .use(serve(path.join(import.meta.dirname, 'public')))
  .use(router.routes())
  .use(router.allowedMethods())
  .listen(process.env.PORT ?? 3000);
