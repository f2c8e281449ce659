// node_modules/inlined/index.js
const squares = {};
const square = (n) => (squares[n] ??= n * n);

// src/app.js
const cubes = {};
const cube = (n) => (cubes[n] ??= n ** 3);
export { cube, square };
