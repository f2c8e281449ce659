import Piscina from 'piscina';

export default (number) => number * number;
export const bytes = (length) => Piscina.move(new Uint8Array(length).fill(7));

export function spin() {
  for (;;);
}

export function grow() {
  for (const kept = []; ; ) kept.push(new Array(1e4).fill({}));
}
