import { rollup } from 'rollup';

const source = (index) => (index === 0 ? 'export default 0; export const unused = 1;' : `import last from '${index - 1}'; export default last + 1;`);
const bundle = await rollup({ input: '300', plugins: [{ resolveId: (id) => id, load: (id) => source(Number(id)) }] });
const [{ code, fileName }] = (await bundle.generate({ entryFileNames: '[hash].js' })).output;
console.log(fileName, code.includes('unused'), (await import(`data:text/javascript,${encodeURIComponent(code)}`)).default);
