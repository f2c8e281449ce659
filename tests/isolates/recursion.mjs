// Overflows a worker's stack.

import { Worker } from 'node:worker_threads';

new Worker('(function down() { down(); })()', { eval: true }).on('error', (error) => console.log(error.name));
