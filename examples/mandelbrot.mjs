// Renders the Mandelbrot set, one task for each row, and saves it as a PNG.
//
//   isoproc examples/mandelbrot.mjs [FILE] [WIDTH]

import { writeFileSync } from 'node:fs';
import { crc32, deflateSync } from 'node:zlib';
import { go } from 'isoproc';

/** How many steps the point takes to escape, smoothed. Zero if it never does. */
function escapeTime(x0, y0) {
  for (let [x, y, step] = [0, 0, 1]; step < 1000; step++) {
    const next = x * x - y * y + x0;
    y = 2 * x * y + y0;
    x = next;
    if (x * x + y * y > 256) return step + 1 - Math.log2(Math.log2(x * x + y * y) / 2);
  }
  return 0;
}

/** A PNG scanline: a filter byte, then red, green and blue for each pixel. */
function renderRow(row, width, height) {
  const line = Buffer.alloc(1 + 3 * width);
  for (let column = 0; column < width; column++) {
    const time = escapeTime((3.3 * column) / width - 2.3, (2.2 * row) / height - 1.1);
    if (time === 0) continue;
    for (let channel = 0; channel < 3; channel++) {
      line[1 + 3 * column + channel] = 128 + 127 * Math.cos(2.5 + Math.sqrt(time) * 0.7 + channel * 0.6);
    }
  }
  return line;
}

function uint32(number) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(number);
  return bytes;
}

function chunk(type, ...parts) {
  const body = Buffer.concat([Buffer.from(type), ...parts]);
  return Buffer.concat([uint32(body.length - 4), body, uint32(crc32(body))]);
}

const file = process.argv[2] ?? 'mandelbrot.png';
const width = Number(process.argv[3] ?? 1500);
const height = Math.round((width * 2) / 3);
const rows = await Promise.all(Array.from({ length: height }, (_, row) => go(renderRow, row, width, height)));

const EIGHT_BIT_RGB = Buffer.from([8, 2, 0, 0, 0]);
writeFileSync(file, Buffer.concat([
  Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
  chunk('IHDR', uint32(width), uint32(height), EIGHT_BIT_RGB),
  chunk('IDAT', deflateSync(Buffer.concat(rows))),
  chunk('IEND'),
]));
console.log(`Saved ${width} by ${height} pixels in ${file}`);
