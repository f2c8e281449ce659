// Random sequences of operations, on real channels and on a model of Go's. A failure names its seed.

import { chan, select } from 'isoproc';
import { deepEqual, equal, test } from '../harness.mjs';

function generator(seed) {
  return (below) => {
    seed = (Math.imul(seed, 1_103_515_245) + 12_345) >>> 0;
    return (seed >>> 16) % below;
  };
}

/** An operation has `cases`, each `{ channel, value }` with a value if it sends, and gets an `outcome`. */
class Model {
  waiting = [];

  constructor(capacities) {
    this.channels = capacities.map((capacity) => ({ capacity, buffer: [], closed: false }));
  }

  #waiter(channel, sends) {
    for (const operation of this.waiting) {
      const index = operation.cases.findIndex((one) => one.channel === channel && 'value' in one === sends);
      if (index >= 0) return { operation, index };
    }
  }

  finish(operation, outcome) {
    operation.outcome = outcome;
    this.waiting = this.waiting.filter((other) => other !== operation);
  }

  isReady({ channel, ...rest }) {
    const { capacity, buffer, closed } = this.channels[channel];
    const sends = 'value' in rest;
    return closed || (sends ? buffer.length < capacity : buffer.length > 0) || this.#waiter(channel, !sends) !== undefined;
  }

  perform(operation, index) {
    const one = operation.cases[index];
    const { buffer, closed } = this.channels[one.channel];
    const sends = 'value' in one;
    const partner = this.#waiter(one.channel, !sends);
    if (closed && (sends || buffer.length === 0)) return this.finish(operation, sends ? 'closed' : `${index} drained`);
    const [sender, receiver] = sends ? [{ operation, index }, partner] : [partner, { operation, index }];
    if (sender) {
      buffer.push(sender.operation.cases[sender.index].value);
      this.finish(sender.operation, `${sender.index} sent`);
    }
    if (receiver) this.finish(receiver.operation, `${receiver.index} got ${buffer.shift()}`);
  }

  close(channel) {
    this.channels[channel].closed = true;
    for (let one; (one = this.#waiter(channel, false) ?? this.#waiter(channel, true)); ) this.perform(one.operation, one.index);
  }
}

/** Starts the real operation, and records its outcome in the model's words. */
function start(operation, channels, { plain, withDefault }) {
  const { cases, controller: { signal } } = operation;
  const [{ channel, ...first }] = cases;
  let result;
  if (!plain) {
    const real = cases.map((one) => ('value' in one ? { send: channels[one.channel], value: one.value } : { recv: channels[one.channel] }));
    result = select(real, { signal, default: withDefault });
  } else if ('value' in first) {
    result = channels[channel].send(first.value, { signal }).then(() => ({ index: 0, ok: true }));
  } else {
    const drained = (error) => (error.code === 'ERR_CHANNEL_CLOSED' ? { index: 0, ok: false } : Promise.reject(error));
    result = channels[channel].recv({ signal }).then((value) => ({ index: 0, value, ok: true }), drained);
  }
  result.then(
    ({ index, value, ok }) => (operation.real = index < 0 ? 'default' : `${index} ${ok ? ('value' in cases[index] ? 'sent' : `got ${value}`) : 'drained'}`),
    (error) => (operation.real = error.name === 'AbortError' ? 'cancelled' : 'closed'),
  );
}

const nextTurn = () => new Promise((resolve) => setImmediate(() => setImmediate(resolve)));

async function check(seed) {
  const random = generator(seed);
  const capacities = [0, random(2), 1 + random(3)];
  const [model, channels, operations] = [new Model(capacities), capacities.map((capacity) => chan(capacity)), []];
  const cancel = (operation) => {
    operation.controller.abort();
    if (operation.outcome === undefined) model.finish(operation, 'cancelled');
  };

  for (let step = 0; step < 60; step++) {
    const [roll, target] = [random(40), random(3)];
    if (roll === 0 && !model.channels[target].closed) {
      channels[target].close();
      model.close(target);
    } else if (roll < 8 && operations.length > 0) {
      // Often one whose outcome is decided and not yet delivered.
      cancel(operations.at(-1 - random(Math.min(operations.length, 4))));
    } else {
      const plain = roll % 2 === 0;
      const cases = Array.from({ length: plain ? 1 : 1 + random(3) }, (_, index) => ({ channel: (target + index) % 3, ...(random(2) && { value: step }) }));
      const [operation, withDefault] = [{ cases, controller: new AbortController() }, !plain && random(4) === 0];
      const ready = cases.keys().filter((index) => model.isReady(cases[index])).toArray();
      operations.push(operation);
      start(operation, channels, { plain, withDefault });
      if (ready.length > 1) {
        // The choice is random, so the model follows it.
        await nextTurn();
        const chosen = ready.find((index) => operation.real?.startsWith(`${index}`)) ?? ready.find((index) => 'value' in cases[index] && model.channels[cases[index].channel].closed);
        equal(chosen !== undefined, true, `seed ${seed}: ${operation.real} is not among ${ready}`);
        model.perform(operation, chosen);
      } else if (ready.length === 1) model.perform(operation, ready[0]);
      else if (withDefault) model.finish(operation, 'default');
      else model.waiting.push(operation);
    }
    if (random(3) === 0) await nextTurn();
    deepEqual(channels.map(({ length }) => length), model.channels.map(({ buffer }) => buffer.length), `seed ${seed}, step ${step}:`);
  }
  operations.forEach(cancel);
  await nextTurn();
  deepEqual(operations.map(({ real }) => real), operations.map(({ outcome }) => outcome), `seed ${seed}:`);
}

test('channels and select agree with the model', async () => {
  for (let seed = 1; seed <= 150; seed++) await check(seed);
});
