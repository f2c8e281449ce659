//! From a `Module` to an isolate that is ready for calls.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use futures_channel::oneshot;

use super::{Inner, Isolate, stop};
use crate::bindings::handler::{Desk, Failure};
use crate::bindings::host::Host;
use crate::bindings::{Entry, Startup};
use crate::permit::Permissions;
use crate::runtime::handler::Loading;
use crate::runtime::jobs::Jobs;
use crate::runtime::module::Code;
use crate::runtime::witness::Witness;
use crate::runtime::{Error, Handler, Launcher, Module};
use crate::sched::{self, Group, Wait};

/// The home of code that is in no file. By convention it never exists.
const NO_HOME: &str = "/nonexistent";

impl Isolate {
    pub(in crate::runtime) async fn start(
        launcher: Launcher,
        jobs: Arc<Jobs>,
        module: Module,
    ) -> Result<Self, Error> {
        let (entry, path, home) = locate(module.code)?;
        let (quotas, lifetime) = module.limits.split();
        let host = Host::new(module.functions, module.call_limits.value);
        let witness = Witness::new(host.clone(), module.on_output);
        let handler = Handler {
            name: format!("module {}", path.display()),
            entry: path,
            env: module.env.into_iter().collect(),
            permissions: Arc::new(module.permissions.unwrap_or_else(|| Permissions::new(home))),
            limits: module.call_limits.for_desk()?,
            quotas,
            group: Group::new(NonZeroU32::MIN),
            observer: witness.clone(),
            app: None,
        };
        let (exited, exit) = oneshot::channel::<()>();
        let startup = Startup { entry, lifetime, host: Some(host), ..Startup::default() };
        let loading = launcher.launch_handler(handler, startup, move || drop(exited));

        let until_shutdown = StopOnDrop(Some(loading.desk.clone()));
        jobs.detach("isolate's keeper", async move {
            _ = exit.await;
            drop(until_shutdown);
        });
        let desk = await_loading(loading).await?;
        Ok(Self(Arc::new(Inner { desk, witness, jobs })))
    }
}

/// What to load, what to call it, and its default home.
fn locate(code: Code) -> Result<(Entry, PathBuf, PathBuf), Error> {
    match code {
        Code::Source { name, code } => {
            Ok((Entry::Source { name: name.clone(), code }, name.into(), NO_HOME.into()))
        }
        Code::File(path) => {
            let real = sched::blocking(Wait::File, || path.canonicalize())
                .map_err(|error| Error::Load(format!("cannot read {}: {error}", path.display())))?;
            let home = real.parent().unwrap_or(NO_HOME.as_ref()).into();
            Ok((Entry::File(real.to_string_lossy().into()), real, home))
        }
    }
}

async fn await_loading(loading: Loading) -> Result<Arc<Desk>, Error> {
    let mut unless_loaded = StopOnDrop(Some(loading.desk.clone()));
    match loading.finish().await {
        (desk, Ok(_)) => {
            unless_loaded.0 = None;
            Ok(desk)
        }
        (_, Err((Failure::NO_ROOM, reason))) => Err(Error::Start(reason)),
        (_, Err((failure, reason))) => Err(failure.limit.map_or(Error::Load(reason), Error::LimitExceeded)),
    }
}

struct StopOnDrop(Option<Arc<Desk>>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(|desk| stop(desk));
    }
}
