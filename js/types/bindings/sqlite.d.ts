// The natives behind node:sqlite.

/** How SQLite reaches a connection's functions and its authorizer: see internal/sqlite/callbacks.js. */
type SqlCallback = (kind: number, ...details: any[]) => unknown;

interface InternalBindings {
  sqlite: {
    open(path: string | Uint8Array, isReadOnly: boolean, timeout: number): object;
    close(connection: object): void;
    configure(connection: object, option: 'foreignKeys' | 'doubleQuotedStrings' | 'defensive', isOn: boolean): void;
    limit(connection: object, id: number, value: number): number;
    isInTransaction(connection: object): boolean;
    location(connection: object, schema: string): string | undefined;
    exec(connection: object, callback: SqlCallback, sql: string): void;
    serialize(connection: object, callback: SqlCallback, schema: string): Uint8Array;
    deserialize(connection: object, callback: SqlCallback, schema: string, image: Uint8Array): void;
    defineFunction(connection: object, name: string, id: number, shape: string, arity: number, flags: number): void;
    setAuthorizer(connection: object, isSet: boolean): void;

    prepare(
      connection: object,
      callback: SqlCallback,
      sql: string,
    ): [statement: object, sql: string, parameters: (string | undefined)[]];
    run(
      statement: object,
      callback: SqlCallback,
      values: unknown[],
      asBigInts: boolean,
    ): [changes: number | bigint, lastRowId: number | bigint];
    read(
      statement: object,
      callback: SqlCallback,
      values: unknown[] | undefined,
      mostRows: number,
      asBigInts: boolean,
      resets: boolean,
    ): [hasEnded: boolean, version: number, ...values: unknown[]];
    reset(statement: object, callback: SqlCallback): void;
    columns(statement: object): (string | undefined)[][];
    expandedSql(statement: object): string;
    status(statement: object, counter: number, resets: boolean): number;
    finalize(statement: object): void;

    startBackup(source: object, sourceSchema: string, path: string | Uint8Array, targetSchema: string): number;
    stepBackup(source: object, id: number, pages: number): [state: 'done' | 'more' | 'busy', all: number, left: number];
    finishBackup(source: object, id: number): void;
  };
}
