// The natives behind node:fs.

type FsPath = string | Uint8Array;

/**
 * Given a callback, a native reports to the callback later. Given undefined, the native returns its result or throws.
 */
type FsDone = ((error: Error | null | undefined, value?: any) => void) | undefined;

/** An offset in a file. Given undefined, a call uses and moves the file's current position. */
type FsPosition = number | bigint | undefined;

interface InternalBindings {
  /** `raw` asks for names as bytes. */
  fs: {
    constants(): Record<string, number>;

    /**
     * A `tracked` file is closed when this isolate ends.
     * Given `done`, returns the id of an op if the call has to wait at the limit on open files.
     */
    open(path: FsPath, flags: number, mode: number, tracked: boolean, done: FsDone): number | undefined;
    newTransit(): object;
    detach(fd: number, transit: object): void;
    attach(transit: object): number;
    close(fd: number, done: FsDone): void;
    read(fd: number, length: number, position: FsPosition, done: FsDone): Uint8Array;
    readInto(fd: number, target: ArrayBufferView, position: FsPosition): number;
    write(fd: number, chunks: ArrayBufferView[], position: FsPosition, done: FsDone): number;
    fsync(fd: number, done: FsDone): void;
    fdatasync(fd: number, done: FsDone): void;
    readFile(path: FsPath, flags: number, done: FsDone): Uint8Array;
    readRest(fd: number, done: FsDone): Uint8Array;

    stat(
      path: FsPath,
      follow: boolean,
      bigint: boolean,
      mayBeMissing: boolean,
      done: FsDone,
    ): number[] | bigint[] | undefined;
    fstat(fd: number, bigint: boolean, done: FsDone): number[] | bigint[];
    statfs(path: FsPath, done: FsDone): string[];
    access(path: FsPath, mode: number, done: FsDone): void;
    exists(path: FsPath, done: FsDone): boolean;

    chmod(path: FsPath, mode: number, done: FsDone): void;
    fchmod(fd: number, mode: number, done: FsDone): void;
    chown(path: FsPath, follow: boolean, uid: number, gid: number, done: FsDone): void;
    fchown(fd: number, uid: number, gid: number, done: FsDone): void;
    utimes(path: FsPath, follow: boolean, accessed: number, modified: number, done: FsDone): void;
    futimes(fd: number, accessed: number, modified: number, done: FsDone): void;
    ftruncate(fd: number, length: number, done: FsDone): void;

    readdir(path: FsPath, raw: boolean, done: FsDone): [names: FsPath[], types: number[]];
    opendir(path: FsPath, done: FsDone): object;
    nextEntries(directory: object, count: number, raw: boolean, done: FsDone): [name: FsPath, type: number][];
    closedir(directory: object, done: FsDone): void;
    readlink(path: FsPath, raw: boolean, done: FsDone): FsPath;
    realpath(path: FsPath, raw: boolean, done: FsDone): FsPath;

    mkdir(path: FsPath, mode: number, done: FsDone): void;
    /** Answers with the first directory that it made. */
    mkdirAll(path: FsPath, mode: number, done: FsDone): string | undefined;
    mkdtemp(prefix: FsPath, raw: boolean, done: FsDone): FsPath;
    rmdir(path: FsPath, done: FsDone): void;
    unlink(path: FsPath, done: FsDone): void;
    removeAll(directory: FsPath, done: FsDone): void;
    rename(from: FsPath, to: FsPath, done: FsDone): void;
    link(from: FsPath, to: FsPath, done: FsDone): void;
    symlink(target: FsPath, path: FsPath, done: FsDone): void;
    copyFile(from: FsPath, to: FsPath, mode: number, done: FsDone): void;

    /** Returns an id, which is the same for every path of one file. */
    addWatch(path: FsPath): number;
    removeWatch(id: number): void;
    /** Returns the id of the op. */
    nextChanges(done: (error: Error | null, changes: [id: number, mask: number, name?: Uint8Array][]) => void): number;
    stopWatching(): void;
  };
}
