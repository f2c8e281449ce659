import { createCanvas, loadImage } from '@napi-rs/canvas';
import { hash, verify } from '@node-rs/argon2';

const hashed = await hash('secret', { salt: Buffer.from('sixteen byte salt') });
console.log(hashed, await verify(hashed, 'secret'), await verify(hashed, 'other'));

const canvas = createCanvas(64, 32);
const context = canvas.getContext('2d');
context.fillStyle = 'teal';
context.fillRect(0, 0, 8, 8);
console.log([...context.getImageData(1, 1, 1, 1).data], (await loadImage(await canvas.encode('png'))).width);
