import * as esbuild from 'esbuild';

console.log((await esbuild.transform('const x: number = 1 + 2', { loader: 'ts', minify: true })).code.trim());
console.log(esbuild.transformSync('<a b="c"/>', { loader: 'jsx' }).code.trim());
const answer = {
  name: 'answer',
  setup(build) {
    build.onResolve({ filter: /^answer$/ }, ({ path }) => ({ path, namespace: 'answer' }));
    build.onLoad({ filter: /./, namespace: 'answer' }, () => ({ contents: 'export default 42' }));
  },
};
const options = { bundle: true, write: false, minify: true, logLevel: 'silent' };
const stdin = { contents: 'import answer from "answer"; console.log(answer)' };
const { outputFiles } = await esbuild.build({ ...options, stdin, plugins: [answer] });
await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
try {
  esbuild.buildSync({ ...options, stdin: { contents: 'let let' } });
} catch (error) {
  console.log(error.errors.length > 0);
}
