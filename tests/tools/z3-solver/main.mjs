import { init } from 'z3-solver';

// Emscripten runs each check in a thread of its own.
const { Context, em } = await init();
const { Int, Solver } = new Context('main');
const [x, y] = [Int.const('x'), Int.const('y')];
const solver = new Solver();
solver.add(x.add(y).eq(10), x.sub(y).eq(4));
console.log(await solver.check(), `${solver.model().get(x)}`, `${solver.model().get(y)}`);
em.PThread.terminateAllThreads();
