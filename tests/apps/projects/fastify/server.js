/* oxlint-disable oxc/no-async-endpoint-handlers -- The rule is for Express. */
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import Fastify from 'fastify';

async function* parts() {
  yield 'First part\n';
  await sleep(1000);
  yield 'Last part\n';
}

const body = { type: 'object', required: ['n'], properties: { n: { type: 'integer' } } };
const schema = { body, response: { 200: { type: 'object', properties: { got: body, ip: { type: 'string' } } } } };

const app = Fastify({ logger: true });
app.addContentTypeParser('application/octet-stream', async (_request, payload) => payload);
app.get('/', (request, reply) => {
  request.log.info({ who: request.query.who }, 'greeted');
  return reply.type('text/html').send(`<h1>Hello ${request.query.who}</h1>`);
});
app.post('/api/echo', { schema }, async (request) => ({ hidden: true, got: request.body, ip: request.ip }));
app.get('/stream', async () => Readable.from(parts()));
app.get('/download', async () => Buffer.alloc(10_000_000, '0123456789'));
app.post('/upload', async (request) => {
  const hash = createHash('sha256');
  for await (const chunk of request.body) hash.update(chunk);
  return hash.digest('hex');
});

await app.listen({ port: process.env.PORT ?? 3000 });
