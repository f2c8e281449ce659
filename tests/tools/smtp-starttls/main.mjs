// Nodemailer sends to smtp-server, which upgrades the connection with STARTTLS.

import { text } from 'node:stream/consumers';
import nodemailer from 'nodemailer';
import { generate } from 'selfsigned';
import { SMTPServer } from 'smtp-server';

const { private: key, cert } = await generate([{ name: 'commonName', value: 'localhost' }], { algorithm: 'sha256' });
const server = new SMTPServer({
  key,
  cert,
  authOptional: true,
  disableReverseLookup: true,
  async onData(stream, session, done) {
    console.log(session.secure, session.tlsOptions.version, /Subject: .*/.exec(await text(stream))[0]);
    done();
  },
});
await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
const { port } = server.server.address();
const transport = nodemailer.createTransport({ host: '127.0.0.1', port, requireTLS: true, tls: { ca: cert, servername: 'localhost' } });
console.log((await transport.sendMail({ from: 'a@a.test', to: 'b@b.test', subject: 'Hello', text: 'Hi' })).accepted);
server.close();
