import { minifySync, transform } from '@swc/core';

const { code } = await transform('enum A { b = 2 } export const c: number = A.b ** 3;', { jsc: { parser: { syntax: 'typescript' }, target: 'es2020' } });
console.log(minifySync(code, { module: true }).code);
