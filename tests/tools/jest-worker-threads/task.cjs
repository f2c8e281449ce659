exports.square = (number) => number * number;
exports.greet = (name) => console.log(`hello, ${name}`);
exports.fail = () => {
  throw new RangeError('broken');
};
