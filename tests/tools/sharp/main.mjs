import sharp from 'sharp';
import { once } from 'node:events';
import { Worker, isMainThread, parentPort } from 'node:worker_threads';

async function thumbnail(width) {
  const picture = sharp({ create: { width: 2000, height: 1000, channels: 3, background: 'red' } });
  const webp = await sharp(await picture.png().toBuffer()).resize(width).webp().toBuffer();
  const { format, height } = await sharp(webp).metadata();
  return `${format} ${height}`;
}

if (isMainThread) {
  console.log((await Promise.all([20, 40, 60, 80, 100, 120].map(thumbnail))).join());
  console.log(await sharp(Buffer.from('no picture')).toBuffer().catch((error) => error.message));
  const inWorker = () => once(new Worker(import.meta.filename), 'message');
  console.log((await Promise.all([inWorker(), inWorker()])).join());
} else {
  parentPort.postMessage(await thumbnail(10));
}
