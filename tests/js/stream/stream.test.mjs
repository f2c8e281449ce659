import { once } from 'node:events';
import { Duplex, PassThrough, Readable, Transform, Writable, compose, duplexPair, getDefaultHighWaterMark, pipeline as pipelineWithCallback } from 'node:stream';
import * as consumers from 'node:stream/consumers';
import { finished, pipeline } from 'node:stream/promises';
import { inspect, promisify } from 'node:util';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const sinkInto = (chunks) => new Writable({ write: (chunk, _, done) => done(void chunks.push(`${chunk}`)) });
const upper = () => new Transform({ transform: (chunk, _, done) => done(null, `${chunk}`.toUpperCase()) });

test('a pipeline carries chunks through streams and generators, with the globals replaced', async () => {
  const saved = globalThis.AbortController;
  globalThis.AbortController = class { signal = null; };
  const chunks = [];
  await pipeline(Readable.from(['a', 'b']), upper(), async function* (source) { for await (const chunk of source) yield `${chunk}!`; }, sinkInto(chunks));
  globalThis.AbortController = saved;
  equal(chunks.join(''), 'A!B!');
  equal(promisify(pipelineWithCallback), pipeline);
});

test('a failure or an abort destroys every stage', async () => {
  const stages = [new PassThrough(), new Writable({ write: (_, __, done) => done(new Error('full')) })];
  stages[0].write('a');
  await rejects(pipeline(...stages), { message: 'full' });
  deepEqual(stages.map((stage) => stage.destroyed), [true, true]);
  await rejects(pipeline(new PassThrough(), new PassThrough(), { signal: AbortSignal.abort('why') }), { code: 'ABORT_ERR', cause: 'why' });
  await rejects(pipeline(new PassThrough(), new PassThrough().destroy()), { code: 'ERR_STREAM_UNABLE_TO_PIPE' });
  await rejects(finished(new PassThrough().destroy()), { code: 'ERR_STREAM_PREMATURE_CLOSE' });
});

test('pipeline and finished wait for what is under way', async () => {
  const slow = new Writable({ destroy: (error, done) => setImmediate(done, error) });
  await rejects(pipeline(new Readable({ read() { this.destroy(new Error('broken')); } }), slow), { message: 'broken' });
  equal(slow.closed, true);
  const writing = new Duplex({ write: (_, __, done) => setImmediate(done) }).end('a');
  await finished(writing, { readable: false });
  equal(writing.writableLength, 0);
});

test('back-pressure starts at 64 KiB, and only if a write is still under way', () => {
  equal(getDefaultHighWaterMark(false), 65536);
  const stuck = new Writable({ write() {} });
  deepEqual([stuck.write(Buffer.alloc(65535)), stuck.write('a')], [true, false]);
  equal(sinkInto([]).write(Buffer.alloc(70000)), true);
});

test('any view of bytes is a chunk, and read() gives one chunk at a time', () => {
  const stream = new PassThrough();
  stream.write(Uint16Array.of(0x6261));
  stream.write(new DataView(Uint8Array.of(0, 99).buffer, 1));
  deepEqual([`${stream.read()}`, `${stream.read()}`], ['ab', 'c']);
});

test('errors have their codes', () => {
  throws(() => new PassThrough().write(1), { name: 'TypeError', code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => new PassThrough().write(null), { code: 'ERR_STREAM_NULL_VALUES' });
  throws(() => new Readable({ highWaterMark: -1 }), { code: 'ERR_INVALID_ARG_VALUE' });
  throws(() => new Writable({ defaultEncoding: 'utf7' }), { code: 'ERR_UNKNOWN_ENCODING' });
});

test('destroying a duplex fails the writes that it holds', async () => {
  const stream = new Duplex();
  stream.cork();
  const written = promisify(stream.write).call(stream, 'a');
  stream.destroy();
  await rejects(written, { code: 'ERR_STREAM_DESTROYED' });
});

test('a stream can be inspected', () => {
  equal(inspect(new PassThrough().end('a'), { depth: 4 }).includes('_readableState'), true);
});

test('disposal destroys', async () => {
  for (const stream of [new Readable(), new Writable()]) {
    await stream[Symbol.asyncDispose]();
    deepEqual([stream.closed, stream.errored.name], [true, 'AbortError']);
  }
});

test('operators and compose', async () => {
  deepEqual(await Readable.from([1, 2, 3, 4]).filter((n) => n > 1).map(async (n) => n * 2).take(2).toArray(), [4, 6]);
  equal(await consumers.text(compose(upper(), new PassThrough()).end('ab')), 'AB');
});

test('the ends of a duplex pair talk to each other', async () => {
  const [left, right] = duplexPair();
  left.end('ping');
  right.end('pong');
  deepEqual(await Promise.all([left, right].map((end) => once(end.setEncoding('utf8'), 'data'))), [['pong'], ['ping']]);
});

test('consumers', async () => {
  const source = () => Readable.from([Buffer.from('["\xc3', 'latin1'), Buffer.from('\xa9"]', 'latin1')]);
  deepEqual(await consumers.json(source()), ['é']);
  deepEqual(await consumers.buffer(source()), Buffer.from('["é"]'));
  deepEqual(await consumers.bytes(source()), new Uint8Array(Buffer.from('["é"]')));
  equal((await consumers.blob(source())).size, 6);
});

test('the signal of a stage that is a function aborts when the pipeline fails', async () => {
  let stageSignal;
  async function* stage(source, { signal }) {
    stageSignal = signal;
    yield* source;
  }
  const failing = new Writable({ write: (_chunk, _encoding, done) => done(new Error('full')) });
  await rejects(pipeline(Readable.from(['a']), stage, failing), { message: 'full' });
  equal(stageSignal.aborted, true);
});
