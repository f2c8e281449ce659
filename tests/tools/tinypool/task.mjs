let calls = 0;

export default (number) => ({ square: number * number, calls: ++calls });
