//! A connection's prepared statements.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rusqlite::{Connection, OptionalExtension, Params, Row, Statement};

use crate::store::StoreResult;

/// Prepares each text once. Texts are constants, so whatever a user gives can only be a parameter.
pub struct Statements<'a> {
    pub connection: &'a Connection,
    prepared: HashMap<&'static str, Statement<'a>>,
}

impl<'a> Statements<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        Self { connection, prepared: HashMap::new() }
    }

    pub fn prepare(&mut self, sql: &'static str) -> StoreResult<&mut Statement<'a>> {
        Ok(match self.prepared.entry(sql) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(self.connection.prepare(sql)?),
        })
    }

    pub fn execute(&mut self, sql: &'static str, parameters: impl Params) -> StoreResult<()> {
        let statement = self.prepare(sql)?;
        let outcome = statement.execute(parameters);
        // SQLite would keep its copy of a large value until the statement's next use.
        statement.clear_bindings();
        Ok(outcome.map(drop)?)
    }

    pub fn first_row<T>(
        &mut self,
        sql: &'static str,
        parameters: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> StoreResult<Option<T>> {
        Ok(self.prepare(sql)?.query_row(parameters, read).optional()?)
    }

    pub fn all_rows<T>(
        &mut self,
        sql: &'static str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> StoreResult<Vec<T>> {
        Ok(self.prepare(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    }

    /// Runs `body` in the transaction that `begin` starts. Nothing is changed unless all of it succeeds.
    pub fn transaction<T>(
        &mut self,
        begin: &'static str,
        body: impl FnOnce(&mut Self) -> StoreResult<T>,
    ) -> StoreResult<T> {
        let outcome = self.execute(begin, []).and_then(|()| {
            let value = body(self)?;
            self.execute("COMMIT", [])?;
            Ok(value)
        });
        // After some errors, SQLite has rolled back by itself.
        if !self.connection.is_autocommit() {
            self.execute("ROLLBACK", [])?;
        }
        outcome
    }
}
