// Fastify over HTTPS, with axios and got as its clients.

import https from 'node:https';
import axios from 'axios';
import fastify from 'fastify';
import got from 'got';
import { generate } from 'selfsigned';

const { private: key, cert } = await generate([{ name: 'commonName', value: 'localhost' }], { algorithm: 'sha256' });
const app = fastify({ https: { key, cert } });
app.post('/', (request) => ({ protocol: request.protocol, version: request.socket.getProtocol(), ...request.body }));
await app.listen({ port: 0, host: '127.0.0.1' });
const url = `https://localhost:${app.server.address().port}`;

console.log((await axios.post(url, { from: 'axios' }, { httpsAgent: new https.Agent({ ca: cert }), proxy: false })).data);
console.log(await got.post(url, { json: { from: 'got' }, https: { certificateAuthority: cert, maxVersion: 'TLSv1.2' } }).json());
console.log(await got.post(url).catch((error) => error.code));
await app.close();
