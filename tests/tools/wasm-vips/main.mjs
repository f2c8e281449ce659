import Vips from 'wasm-vips';

// Emscripten runs libvips's threads in workers that share its memory.
const vips = await Vips({ dynamicLibraries: [] });
vips.concurrency(4);
const image = vips.Image.xyz(1024, 1024).extractBand(0).divide(4).cast('uchar').gaussblur(3).resize(0.25);
const decoded = vips.Image.newFromBuffer(image.writeToBuffer('.png'));
console.log(decoded.width, decoded.height, Math.round(decoded.avg()));
vips.shutdown();
