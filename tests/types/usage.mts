// What `isoproc.d.ts` must accept, and what it must refuse. `make lint` checks this file, and nothing runs it.

import { Worker, type WorkerOptions } from 'node:worker_threads';
import { chan, go, select, type Case } from 'isoproc';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<Wanted>(): <Actual>(value: Actual, ...same: Same<Actual, Wanted> extends true ? [] : [never]) => void;

is<number>()(await go(async (n: number) => n + 1, 1));
is<number[]>()(await Promise.all([1, 2].map((n) => go((x) => x * 2, n))));
is<string[]>()(await go.with({ timeout: 1, grace: 1, signal: AbortSignal.abort() })(() => ['a']));
// @ts-expect-error The argument has the wrong type.
go((n: number) => n, 'one');
// @ts-expect-error A number is no stream.
for await (const _ of go(() => 1));

for await (const n of go(function* () { yield 1; })) is<number>()(n);
for await (const text of await go(async function* () { yield `${1}` as string; })) is<string>()(text);
for await (const text of go.with({}).map([1], (n, index) => `${n + index}`, { ordered: false })) is<string>()(text);

const library = go.module<{ setFactor(factor: number): void; rows(): Generator<string> }>('./library.mjs');
await library.setFactor.everywhere(5);
// @ts-expect-error The argument has the wrong type.
await library.setFactor.everywhere('five');
for await (const row of library.rows()) is<string>()(row);
for await (const row of go.module('./untyped.mjs').rows()) row.anything();
(await go.module('./untyped.mjs').value()).anything();

const group = go.group({ limit: 2 });
is<boolean>()(await group.go.with({ timeout: 1 })((signal: AbortSignal) => signal.aborted, group.signal));
is<unknown[]>()(await group.wait());

is<Uint8Array<ArrayBuffer>>()(await go(() => go.transfer(new Uint8Array(1))));
// @ts-expect-error An object needs its list.
go.transfer({ bytes: new Uint8Array(1) });
go.configure({ maxIsolates: 4, resourceLimits: { maxOldGenerationSizeMb: 64 } });

const [numbers, words] = [chan<number>(), chan<string>()];
words.close(new Error('broken'));
const chosen = await select([{ recv: numbers }, { recv: words }, { send: numbers, value: 1 }, null], { timeout: 1 });
if (chosen.index === 0 && chosen.ok) is<number>()(chosen.value);
if (chosen.index === 1) is<string | undefined>()(chosen.value);
// @ts-expect-error The channel carries numbers.
await select([{ recv: words }, { send: numbers, value: 'one' }]);
// @ts-expect-error The channel carries numbers.
await select([{ send: numbers, value: 'one' }]);
await select([Math.random() < 0.5 ? { send: numbers, value: 1 } : null, { send: chan<'a' | 'b'>(), value: 'a' }]);
is<number | undefined>()((await select([numbers, numbers].map((recv) => ({ recv })))).value);
is<number | undefined>()((await select<number>([{ recv: numbers }])).value);
const cases: Case<string>[] = [{ recv: words }];
is<string | undefined>()((await select(cases)).value);

const options: WorkerOptions = { eval: true, limits: { cpu: 100, memory: 2 ** 26 } };
export const workers = [
  new Worker('', options),
  // @ts-expect-error There is no such limit.
  new Worker('', { limits: { disk: 1 } }),
];
