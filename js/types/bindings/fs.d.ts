type FsPath = string | Uint8Array;

/** With a callback, an operation reports to it later. Without one, it returns its result or throws. */
type FsDone = ((error: Error | null | undefined, value?: any) => void) | undefined;

interface InternalBindings {
  /** `raw` asks for names as bytes. */
  fs: {
    constants(): Record<string, number>;
    /** Without a path, reads standard input. */
    readFile(path: FsPath | undefined, flags: number, done: FsDone): Uint8Array;
    stat(path: FsPath, follow: boolean, bigint: boolean, mayBeMissing: boolean, done: FsDone): number[] | bigint[] | undefined;
    access(path: FsPath, mode: number, done: FsDone): void;
    exists(path: FsPath, done: FsDone): boolean;
    readdir(path: FsPath, raw: boolean, done: FsDone): [names: FsPath[], types: number[]];
    readlink(path: FsPath, raw: boolean, done: FsDone): FsPath;
    realpath(path: FsPath, raw: boolean, done: FsDone): FsPath;
  };
}
