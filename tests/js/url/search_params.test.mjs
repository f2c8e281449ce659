import { inspect } from 'node:util';
import { equal, test, throws } from '../harness.mjs';

test('a method checks its receiver before its arguments', () => {
  for (const name of 'append delete entries forEach get getAll has keys set sort toString values'.split(' ')) {
    throws(() => URLSearchParams.prototype[name].call({}), { code: 'ERR_INVALID_THIS' });
  }
  throws(() => new URLSearchParams().keys().next.call(undefined), { code: 'ERR_INVALID_THIS' });
});

test('an iterator shows what it has left', () => {
  const values = new URLSearchParams('a=1&b=2&c=3').values();
  values.next();
  equal(inspect(values), "URLSearchParams Iterator { '2', '3' }");
});
