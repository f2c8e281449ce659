// Sends each WebSocket message back, by the API that the runtime has.
export default {
  fetch(request, server) {
    if (globalThis.Bun) return server.upgrade(request) ? undefined : new Response(null, { status: 400 });
    if (!globalThis.WebSocketPair) {
      const { socket, response } = globalThis.Deno.upgradeWebSocket(request);
      socket.addEventListener('message', ({ data }) => socket.send(data));
      return response;
    }
    const [client, socket] = Object.values(new WebSocketPair());
    socket.accept();
    socket.addEventListener('message', ({ data }) => socket.send(data));
    return new Response(null, { status: 101, webSocket: client });
  },
  websocket: globalThis.Bun && { message: (socket, data) => socket.send(data) },
};
