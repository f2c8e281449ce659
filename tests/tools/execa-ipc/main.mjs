import { execa, execaNode, execaSync, getOneMessage, sendMessage } from 'execa';

if (process.argv[2] === 'child') {
  const numbers = await getOneMessage();
  await sendMessage(new Set(numbers.map((number) => number * 2n)), { strict: true });
} else {
  const child = execaNode(import.meta.filename, ['child'], { ipcInput: [1n, 2n] });
  console.log(await child.getOneMessage(), (await child).exitCode);
  console.log((await execa`seq 100000`.pipe`grep 7`.pipe`wc -l`).stdout);
  for await (const line of execa`printf ${'a\\nb\\n'}`) console.log(line);
  console.log(execaSync('cat', { input: 'naïve' }).stdout);
  const late = await execa('sleep', ['60'], { timeout: 20, reject: false });
  console.log(late.timedOut, late.signal);
  console.log((await execa('no-such-program', { reject: false })).code);
}
