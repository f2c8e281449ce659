// Stats and Dirent: what the file system says about a file.

const { constants } = require('internal/fs/constants');

/** Each test method, with the type in a mode and the type in a directory entry for which the method returns true. */
const TYPE_TESTS = /** @type {const} */ ([
  ['isFile', constants.S_IFREG, constants.UV_DIRENT_FILE],
  ['isDirectory', constants.S_IFDIR, constants.UV_DIRENT_DIR],
  ['isSymbolicLink', constants.S_IFLNK, constants.UV_DIRENT_LINK],
  ['isFIFO', constants.S_IFIFO, constants.UV_DIRENT_FIFO],
  ['isSocket', constants.S_IFSOCK, constants.UV_DIRENT_SOCKET],
  ['isCharacterDevice', constants.S_IFCHR, constants.UV_DIRENT_CHAR],
  ['isBlockDevice', constants.S_IFBLK, constants.UV_DIRENT_BLOCK],
]);

const TIMES = ['atime', 'mtime', 'ctime', 'birthtime'];
/** Where the pairs of seconds and nanoseconds start in a native's fields. */
const FIRST_TIME = 10;

/** The key of a Dirent's type. It is a registered symbol, so that a Dirent that a task returns keeps its type. */
const kType = Symbol.for('type');

class StatsBase {
  /** @param {any[]} fields As src/bindings/fs/stat.rs lays them out. */
  constructor(fields) {
    this.dev = fields[0];
    this.mode = fields[1];
    this.nlink = fields[2];
    this.uid = fields[3];
    this.gid = fields[4];
    this.rdev = fields[5];
    this.blksize = fields[6];
    this.ino = fields[7];
    this.size = fields[8];
    this.blocks = fields[9];
  }
}

class Stats extends StatsBase {
  /**
   * The fields of `StatsBase`, then the times in milliseconds. Some packages call this constructor with none.
   * @param {number[]} fields
   */
  constructor(...fields) {
    super(fields);
    this.atimeMs = fields[FIRST_TIME];
    this.mtimeMs = fields[FIRST_TIME + 1];
    this.ctimeMs = fields[FIRST_TIME + 2];
    this.birthtimeMs = fields[FIRST_TIME + 3];
  }
}

class BigIntStats extends StatsBase {
  /** @param {bigint[]} fields */
  constructor(fields) {
    super(fields);
    const [atime, mtime, ctime, birthtime] = TIMES.map(
      (_, time) => fields[FIRST_TIME + 2 * time] * 1_000_000_000n + fields[FIRST_TIME + 2 * time + 1],
    );
    this.atimeMs = atime / 1_000_000n;
    this.mtimeMs = mtime / 1_000_000n;
    this.ctimeMs = ctime / 1_000_000n;
    this.birthtimeMs = birthtime / 1_000_000n;
    this.atimeNs = atime;
    this.mtimeNs = mtime;
    this.ctimeNs = ctime;
    this.birthtimeNs = birthtime;
  }
}

class StatFs {
  /** @param {(number | bigint)[]} fields */
  constructor(fields) {
    const [type, bsize, frsize, blocks, bfree, bavail, files, ffree] = fields;
    Object.assign(this, { type, bsize, frsize, blocks, bfree, bavail, files, ffree });
  }
}

class Dirent {
  /**
   * @param {FsPath} name
   * @param {number} type
   * @param {FsPath} parentPath
   */
  constructor(name, type, parentPath) {
    this.name = name;
    this.parentPath = parentPath;
    /** @type {any} */ (this)[kType] = type;
  }
}

for (const [name, modeType, entryType] of TYPE_TESTS) {
  defineValue(
    StatsBase.prototype,
    name,
    /** @this {StatsBase} */ function () {
      return (Number(this.mode) & constants.S_IFMT) === modeType;
    },
  );
  defineValue(
    Dirent.prototype,
    name,
    /** @this {any} */ function () {
      return this[kType] === entryType;
    },
  );
}

// Most callers want no Date, so each is made on first use.
for (const name of TIMES) {
  Object.defineProperty(StatsBase.prototype, name, {
    enumerable: true,
    configurable: true,
    get() {
      const date = new Date(Math.round(Number(this[`${name}Ms`])));
      this[name] = date;
      return date;
    },
    set(value) {
      Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

/** @type {(target: object, name: string, value: unknown) => void} */
function defineValue(target, name, value) {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

/** @type {(fields: any[]) => any} Makes a Stats from a native's numbers, or a BigIntStats from its bigints. */
function toStats(fields) {
  if (typeof fields[0] === 'bigint') return new BigIntStats(fields);
  const times = TIMES.map((_, time) => fields[FIRST_TIME + 2 * time] * 1e3 + fields[FIRST_TIME + 2 * time + 1] / 1e6);
  return new Stats(...fields.slice(0, FIRST_TIME), ...times);
}

/** @type {(stats: any) => number} The type that the file has in a directory entry. */
function entryTypeOf(stats) {
  return TYPE_TESTS.find(([name]) => stats[name]())?.[2] ?? constants.UV_DIRENT_UNKNOWN;
}

module.exports = { Dirent, StatFs, Stats, entryTypeOf, toStats };
