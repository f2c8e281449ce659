//! The natives behind `node:sqlite`.
//!
//! SQLite has one allocator, one table of system calls and one set of locks for the whole process. `setup.rs` puts
//! hooks in each, and the hooks find the program that they work for through the thread's current call: `call.rs`.
//! Outside a call they change nothing, so other users of the library are not affected.
//!
//! This uses SQLite's C interface, since rusqlite's types borrow from one another in ways that a script's objects
//! cannot.

mod authorizer;
mod backup;
mod call;
mod connection;
mod functions;
mod mappings;
mod math;
mod memory;
mod setup;
mod statement;
mod syscalls;
mod values;
mod vfs;

use authorizer::set_authorizer;
use backup::{finish_backup, start_backup, step_backup};
use connection::{close, configure, deserialize, exec, is_in_transaction, limit, location, open, serialize};
use functions::define_function;
use statement::{columns, expanded_sql, finalize, prepare, read, reset, run, status};

use crate::engine::native::{Binding, natives};

pub const BINDING: Binding = Binding {
    name: "sqlite",
    natives: natives! {
        "open" => open(path, is_read_only, timeout),
        "close" => close(connection),
        "configure" => configure(connection, option, is_on),
        "limit" => limit(connection, id, value),
        "isInTransaction" => is_in_transaction(connection),
        "location" => location(connection, schema),
        "exec" => exec(connection, callback, sql),
        "serialize" => serialize(connection, callback, schema),
        "deserialize" => deserialize(connection, callback, schema, image),
        "defineFunction" => define_function(connection, name, id, shape, arity, flags),
        "setAuthorizer" => set_authorizer(connection, is_set),

        "prepare" => prepare(connection, callback, sql),
        "run" => run(statement, callback, values, as_bigints),
        "read" => read(statement, callback, values, most_rows, as_bigints, resets),
        "reset" => reset(statement, callback),
        "columns" => columns(statement),
        "expandedSql" => expanded_sql(statement),
        "status" => status(statement, counter, resets),
        "finalize" => finalize(statement),

        "startBackup" => start_backup(source, source_schema, path, target_schema),
        "stepBackup" => step_backup(source, id, pages),
        "finishBackup" => finish_backup(source, id),
    },
};
