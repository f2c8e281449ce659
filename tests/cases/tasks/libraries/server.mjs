console.log('the server starts');

export const helper = (n) => n + 1;
