import { Writable } from 'node:stream';
import concurrently from 'concurrently';

let output = '';
const outputStream = new Writable({ write: (chunk, _, done) => done(void (output += chunk)) });
const { result } = concurrently(['exec sleep 60', 'echo hello; exit 2'], { killOthersOn: ['failure'], outputStream });
const endings = await result.catch((failed) => failed);
console.log(endings.map(({ index, exitCode, killed }) => `${index} ${exitCode} ${killed}`).sort());
console.log(output.includes('hello'));
