// node:sqlite.

const { refuse } = require('internal/errors/unsupported');
const { backup } = require('internal/sqlite/backup');
const { DatabaseSync } = require('internal/sqlite/database');
const { StatementSync } = require('internal/sqlite/statement');

/** @type {(prefix: string, names: string, first: number) => Record<string, number>} */
const numbered = (prefix, names, first) =>
  Object.fromEntries(names.split(/\s+/).map((name, index) => [prefix + name, first + index]));

const ACTIONS = `COPY CREATE_INDEX CREATE_TABLE CREATE_TEMP_INDEX CREATE_TEMP_TABLE CREATE_TEMP_TRIGGER CREATE_TEMP_VIEW
  CREATE_TRIGGER CREATE_VIEW DELETE DROP_INDEX DROP_TABLE DROP_TEMP_INDEX DROP_TEMP_TABLE DROP_TEMP_TRIGGER
  DROP_TEMP_VIEW DROP_TRIGGER DROP_VIEW INSERT PRAGMA READ SELECT TRANSACTION UPDATE ATTACH DETACH ALTER_TABLE REINDEX
  ANALYZE CREATE_VTABLE DROP_VTABLE FUNCTION SAVEPOINT RECURSIVE`;

const constants = Object.freeze({
  ...numbered('SQLITE_CHANGESET_', 'OMIT REPLACE ABORT', 0),
  ...numbered('SQLITE_CHANGESET_', 'DATA NOTFOUND CONFLICT CONSTRAINT FOREIGN_KEY', 1),
  ...numbered('SQLITE_', 'OK DENY IGNORE', 0),
  ...numbered('SQLITE_', ACTIONS, 0),
});

module.exports = refuse({ DatabaseSync, StatementSync, backup, constants }, 'node:sqlite', ['Session']);
