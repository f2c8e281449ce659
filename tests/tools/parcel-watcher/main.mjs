import watcher from '@parcel/watcher';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename } from 'node:path';

const folder = mkdtempSync(`${tmpdir()}/watched-`);
const { promise, resolve } = Promise.withResolvers();
const subscription = await watcher.subscribe(folder, (_, events) => resolve(events[0]), { backend: 'inotify' });
writeFileSync(`${folder}/new.txt`, '');
const { type, path } = await promise;
console.log(type, basename(path));
await subscription.unsubscribe();
rmSync(folder, { recursive: true });
