//! Starting the store's threads, and the loop of those that read.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_channel::oneshot;

use super::database::Database;
use super::queue::QueryQueue;
use super::statements::Statements;
use crate::store::StoreResult;

/// Runs a queue's queries until the queue is closed.
pub type Serve = fn(&Database, &QueryQueue, &mut Statements);

/// Starts a thread. The receiver is cancelled once the thread has closed its connection.
pub fn start(
    name: &str,
    database: Arc<Database>,
    queue: Arc<QueryQueue>,
    serve: Serve,
) -> StoreResult<oneshot::Receiver<()>> {
    let (running, ended) = oneshot::channel();
    std::thread::Builder::new().name(name.into()).spawn(move || {
        let _until_the_end = running;
        // After a failure to connect, each query is a new try, so the store recovers when its disk does.
        loop {
            match database.connect() {
                Ok(connection) => return serve(&database, &queue, &mut Statements::new(&connection)),
                Err(error) => queue.pop().into_iter().for_each(|query| query.answer(Err(error.clone()))),
            }
            if !queue.wait(Duration::MAX) {
                return;
            }
        }
    })?;
    Ok(ended)
}

pub fn read(database: &Database, queue: &QueryQueue, statements: &mut Statements) {
    while queue.wait(Duration::MAX) {
        for query in std::iter::from_fn(|| queue.pop()).filter(|query| query.is_awaited()) {
            let outcome = statements.transaction("BEGIN", |statements| {
                database.check_in_place()?;
                let Poll::Ready(outcome) = query.run(statements)? else {
                    unreachable!("a read has one step")
                };
                Ok(outcome)
            });
            query.answer(outcome);
        }
    }
}
