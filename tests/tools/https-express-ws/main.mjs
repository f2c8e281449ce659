// Express and ws on one HTTPS server, which requires a certificate of its clients.

import { once } from 'node:events';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import express from 'express';
import { generate } from 'selfsigned';
import { WebSocket, WebSocketServer } from 'ws';

const { private: key, cert } = await generate([{ name: 'commonName', value: 'localhost' }], { algorithm: 'sha256' });
const app = express();
app.post('/', express.json(), (req, res) => res.json([req.protocol, req.socket.getPeerCertificate().subject.CN, req.body]));
const server = https.createServer({ key, cert, ca: cert, requestCert: true }, app).listen(0, '127.0.0.1');
new WebSocketServer({ server }).on('connection', (peer) => peer.on('message', (data) => peer.send(`${data.length} bytes`)));
await once(server, 'listening');
const target = `127.0.0.1:${server.address().port}`;
const trusting = { ca: cert, servername: 'localhost' };

const request = https.request(`https://${target}`, { ...trusting, key, cert, method: 'POST', headers: { 'content-type': 'application/json' } });
console.log(await text((await once(request.end('{"a":"é"}'), 'response'))[0]));
console.log((await once(https.get(`https://${target}`, trusting), 'error'))[0].code);

const socket = new WebSocket(`wss://${target}`, { ...trusting, key, cert });
await once(socket, 'open');
socket.send(Buffer.alloc(1 << 20));
console.log(`${(await once(socket, 'message'))[0]}`);
socket.close(1000);
console.log((await once(socket, 'close'))[0]);
server.close();
