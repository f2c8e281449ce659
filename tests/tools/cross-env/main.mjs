import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const bin = fileURLToPath(new URL('bin/cross-env.js', import.meta.resolve('cross-env')));
const options = 'NODE_OPTIONS=--max-old-space-size=100 --max-semi-space-size=2 --no-deprecation';
const code = '[v8.getHeapStatistics().heap_size_limit / 2 ** 20, process.noDeprecation].join()';
console.log(execFileSync(process.execPath, [bin, options, process.execPath, '-p', code], { encoding: 'utf8' }).trim());
