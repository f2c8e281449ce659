// A chat room on Socket.IO, as it would run on Node. Run `npm install` in this folder first.
// A client: io('http://chat-socketio.localhost:8080', { query: { name: 'Ada' } }).emit('say', 'Hello')
import { createServer } from 'node:http';
import { Server } from 'socket.io';

const server = createServer((request, response) => response.end('Connect with a Socket.IO client.\n'));
const io = new Server(server);

io.on('connection', (socket) => {
  const name = String(socket.handshake.query.name ?? 'Someone').slice(0, 40);
  io.emit('said', { name, text: 'has joined' });
  socket.on('say', (text) => io.emit('said', { name, text: String(text).slice(0, 1000) }));
  socket.on('disconnect', () => io.emit('said', { name, text: 'has left' }));
});

server.listen(3000);
