// A chat room. Open http://chat.localhost:8080 in two windows.
// Any request of an isolate may use its sockets, so the room is a Set.

const members = new Set();

function tellAll(message) {
  const text = JSON.stringify(message);
  for (const member of members) member.send(text);
}

export default {
  fetch(request) {
    if (request.headers.get('upgrade') !== 'websocket') return new Response('Not found\n', { status: 404 });
    const name = new URL(request.url).searchParams.get('name')?.slice(0, 40) || 'Someone';
    const [client, socket] = Object.values(new WebSocketPair());
    socket.accept();
    members.add(socket);
    tellAll({ name, text: 'has joined' });
    socket.addEventListener('message', ({ data }) => {
      if (typeof data === 'string') tellAll({ name, text: data.slice(0, 1000) });
    });
    socket.addEventListener('close', () => {
      members.delete(socket);
      tellAll({ name, text: 'has left' });
    });
    return new Response(null, { status: 101, webSocket: client });
  },
};
