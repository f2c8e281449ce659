import { generateKeyPairSync } from 'node:crypto';
import * as jose from 'jose';
import jwt from 'jsonwebtoken';

const KINDS = { RS256: ['rsa', { modulusLength: 2048 }], PS384: ['rsa', { modulusLength: 2048 }], ES512: ['ec', { namedCurve: 'P-521' }] };
for (const [algorithm, [type, options]] of Object.entries(KINDS)) {
  const { publicKey, privateKey } = generateKeyPairSync(type, {
    ...options,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem', cipher: 'aes-256-cbc', passphrase: 'secret' },
  });
  const token = jwt.sign({ sub: 'me' }, { key: privateKey, passphrase: 'secret' }, { algorithm });
  const { payload } = await jose.jwtVerify(token, await jose.importSPKI(publicKey, algorithm));
  console.log(algorithm, payload.sub, jwt.verify(token, publicKey).sub);
}
for (const alg of ['RSA-OAEP-256', 'ECDH-ES+A256KW']) {
  const { publicKey, privateKey } = await jose.generateKeyPair(alg);
  const token = await new jose.EncryptJWT({ sub: 'me' }).setProtectedHeader({ alg, enc: 'A256GCM' }).encrypt(publicKey);
  console.log(alg, (await jose.jwtDecrypt(token, privateKey)).payload.sub);
}
