import { createHash } from 'node:crypto';

export default defineEventHandler(async (event) => {
  return createHash('sha256').update(await readRawBody(event, false)).digest('hex');
});
