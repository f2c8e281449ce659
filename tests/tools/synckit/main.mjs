import { createSyncFn } from 'synckit';

const square = createSyncFn(`${import.meta.dirname}/task.mts`);
let sum = 0;
for (let number = 0; number < 200; number++) sum += square(number);
console.log(sum);
try {
  square(-1);
} catch (error) {
  console.log(error.name, error.message);
}
