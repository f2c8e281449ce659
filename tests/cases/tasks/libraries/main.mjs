// Packages and modules reach a task as the caller has them, or the task is refused.
import counter from 'counter';
import { read as readHandle, setLevel } from 'handle';
import { read as readPlugin } from 'plugin';
import 'polyfill';
import { format } from 'units';
import { go } from 'isoproc';
import { cube, square } from './bundle.mjs';
import { query } from './connection.mjs';
import { helper } from './server.mjs';
import './setup.mjs';
import './units.mjs';

async function show(name, task) {
  const outcome = await Promise.try(go, task).catch((error) => error.message.replace(import.meta.dirname, ''));
  console.log(`${name}:`, outcome);
}

counter.forEach([], () => {});
setLevel(5);
const [next, tally] = [counter.create(), new counter.Tally()];

await show('an untouched package is loaded', () => counter.loadedIn());
await show('its instances keep their class', () => [tally instanceof counter.Tally, tally.count]);
await show('what it has made is the caller\'s', () => next());
await show('a configured package is copied', () => format(3));
await show('unless it cannot be', () => readHandle());
await show('then the task may configure it', () => { setLevel(5); return readHandle(); });
await show('or a module of its own', () => readPlugin());
await show('a polyfill is loaded', () => Reflect.answer());
await show('an own module does not run again', () => helper(1));
await show('unless it cannot be copied', () => query());
await show('an inlined package has its own cache', () => square(3));
await show('the rest of its bundle has not', () => cube(3));
