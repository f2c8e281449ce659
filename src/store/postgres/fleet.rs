//! What only a fleet needs: choosing the instance that runs an occurrence, and passing tailed events between instances.

use std::time::Duration;

use super::pool::QueryKind;
use super::{OwnedParameter, PostgresStore, parameters};
use crate::store::StoreFuture;

/// How long after its last renewal a run is taken to have ended with its instance.
pub const RUN_LEASE: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
pub enum RunClaim {
    /// No other run will get the occurrence, and none of the tenant's starts while this one keeps its lease.
    Granted,
    /// Another run has the occurrence.
    Taken,
    /// The tenant has another run going.
    Busy,
}

impl PostgresStore {
    /// Claims the occurrence of `cron` at `time` for the run with the id `run`. A run by hand has no time. A run
    /// that has been granted an occurrence is granted it again.
    pub fn claim_run(&self, tenant: &str, cron: &str, time: Option<i64>, run: u64) -> StoreFuture<RunClaim> {
        // The expression of a run by hand may be any text.
        let cron = time.map(|_| cron.to_owned());
        let parameters = parameters![tenant.to_owned(), cron, time, run as i64, RUN_LEASE.as_secs_f64()];
        self.run(QueryKind::Write, "SELECT claim_run($1, $2, $3, $4, $5)", parameters, |rows| {
            match rows[0].get(0) {
                "claimed" => RunClaim::Granted,
                "taken" => RunClaim::Taken,
                _ => RunClaim::Busy,
            }
        })
    }

    pub fn renew_runs(&self, runs: &[u64]) -> StoreFuture<()> {
        let runs: Vec<_> = runs.iter().map(|&run| run as i64).collect();
        let sql = "UPDATE cron_leases SET until = now() + make_interval(secs => $2) WHERE run = ANY ($1)";
        self.run(QueryKind::Control, sql, parameters![runs, RUN_LEASE.as_secs_f64()], drop)
    }

    /// Ends a run's lease.
    pub fn finish_run(&self, tenant: &str, run: u64) -> StoreFuture<()> {
        let sql = "DELETE FROM cron_leases WHERE tenant = $1 AND run = $2";
        self.run(QueryKind::Write, sql, parameters![tenant.to_owned(), run as i64], drop)
    }

    /// The tenants whose events other instances than `server` want.
    pub fn tailed_elsewhere(&self, server: i64) -> StoreFuture<Vec<String>> {
        let sql = "SELECT DISTINCT tenant FROM tails WHERE server <> $1 AND until > now()";
        self.run(QueryKind::Control, sql, parameters![server], |rows| {
            rows.iter().map(|row| row.get(0)).collect()
        })
    }

    /// Leaves pairs of a tenant and an event for the other instances that want them.
    pub fn send_tail_events(&self, server: i64, events: Vec<(String, String)>) -> StoreFuture<()> {
        let (tenants, events): (Vec<_>, Vec<_>) = events.into_iter().unzip();
        let sql = "INSERT INTO tail_events (server, tenant, event) SELECT server, tenant, event
                   FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS new (tenant, event, place)
                   JOIN tails USING (tenant) WHERE server <> $1 AND until > now() ORDER BY place";
        self.run(QueryKind::Bulk, sql, parameters![server, tenants, events], drop)
    }

    /// Asks for the events of `tenants` in the next few seconds, and takes those that have been left for `server`.
    pub fn take_tail_events(&self, server: i64, tenants: Vec<String>) -> StoreFuture<Vec<(String, String)>> {
        let sql = "WITH renewed AS (
                     INSERT INTO tails SELECT $1, unnest($2::text[]), now() + interval '5 seconds'
                     ON CONFLICT (server, tenant) DO UPDATE SET until = excluded.until
                   ), taken AS (DELETE FROM tail_events WHERE server = $1 RETURNING id, tenant, event)
                   SELECT tenant, event FROM taken ORDER BY id";
        self.run(QueryKind::Bulk, sql, parameters![server, tenants], |rows| {
            rows.iter().map(|row| (row.get(0), row.get(1))).collect()
        })
    }
}
