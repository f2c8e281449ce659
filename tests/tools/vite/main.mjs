import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { build, createServer } from 'vite';

const root = mkdtempSync(`${tmpdir()}/vite-`);
writeFileSync(`${root}/index.html`, '<script type="module" src="/main.ts"></script>');
writeFileSync(`${root}/main.ts`, 'import "./style.css"; const answer: number = 6 * 7; document.title = `${answer}`;');
writeFileSync(`${root}/style.css`, 'p { color: #ff0000; & b { margin: 0px } }');

const { output } = await build({ root, logLevel: 'error', build: { modulePreload: false } });
for (const file of output) console.log(file.fileName.replace(/-.*\./, '.'), String(file.code ?? file.source).length);

const server = await (await createServer({ root, logLevel: 'error', server: { host: '127.0.0.1', port: 0 } })).listen();
const served = await (await fetch(`${server.resolvedUrls.local[0]}main.ts`)).text();
console.log(served.includes('const answer = '));
await server.close();
rmSync(root, { recursive: true });
