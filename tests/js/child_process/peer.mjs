// The child of fork.test.mjs. It echoes messages, and answers on the sockets and servers that it is sent.

process.on('message', (message, handle) => {
  if (handle === undefined) process.send(message);
  else if (message === 'socket') handle.once('data', (data) => handle.end(`child read ${data}`));
  else if (message === 'return') process.send('returned', handle);
  else handle.once('connection', (socket) => socket.end('child accepted', () => handle.close()));
});
