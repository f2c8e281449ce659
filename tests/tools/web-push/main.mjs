import { createECDH, randomBytes } from 'node:crypto';
import ece from 'http_ece';
import * as webpush from 'web-push';

const browser = createECDH('prime256v1');
const keys = { p256dh: browser.generateKeys('base64url'), auth: randomBytes(16).toString('base64url') };
const vapidDetails = { subject: 'mailto:me@example.test', ...webpush.generateVAPIDKeys() };
// This only makes the request, and sends nothing.
const { body, headers } = webpush.generateRequestDetails({ endpoint: 'https://push.example.test/1', keys }, 'héllo', { vapidDetails });
console.log(headers['Content-Encoding'], headers.Authorization.split(' ')[0]);
console.log(`${ece.decrypt(body, { version: 'aes128gcm', privateKey: browser, authSecret: keys.auth })}`);
