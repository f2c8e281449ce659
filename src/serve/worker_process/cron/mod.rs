//! A worker process's part of cron: reading a tenant's schedule, and carrying out the runs that the supervisor offers.

mod admission;
mod dev;
mod run;

use std::path::PathBuf;

pub use self::admission::RunAdmission;
pub use self::dev::{answer_trigger, is_trigger};
pub use self::run::take_offer;
use super::Server;
use super::version::on_disk;
use crate::serve::app::read_crons;
use crate::serve::cron::ScheduleReading;

/// Reads the schedule of the tenant whose folder is `home`. The tenant is not loaded.
pub async fn read_schedule(server: &'static Server, tenant: String, home: PathBuf) -> ScheduleReading {
    let (on_disk, files) = on_disk(&server.runs.reading_group, move || read_crons(&home)).await;
    let version = server.tenants.get(&tenant).and_then(|tenant| tenant.lock().version.clone());
    ScheduleReading {
        on_disk,
        in_memory: version.map(|version| version.app.crons.clone()).unwrap_or_default(),
        files,
    }
}
