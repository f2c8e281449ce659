import { $, which } from 'zx';

const awkward = 'two words; $HOME';
console.log((await $`printf %s ${awkward}`).stdout);
console.log(await $`printf 'b\na\n'`.pipe($`sort`).lines());
console.log((await $`exit 4`.nothrow()).exitCode);
console.log($.sync`echo sync`.stdout.trim());
console.log((await $({ input: 'in' })`cat`).stdout, (await which('sh')).endsWith('/sh'));
