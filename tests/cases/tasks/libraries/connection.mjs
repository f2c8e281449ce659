const connected = Promise.resolve('connected');

export const query = () => connected;
