//! From a `Module` to an isolate that is ready for calls.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use futures_channel::oneshot;

use super::{Isolate, IsolateInner, stop};
use crate::bindings::host::Host;
use crate::dispatch::{Dispatcher, Failure};
use crate::permissions::Permissions;
use crate::program::{EntryPoint, Startup};
use crate::runtime::handler::LoadingHandler;
use crate::runtime::jobs::Jobs;
use crate::runtime::module::ModuleCode;
use crate::runtime::observer::EmbedderObserver;
use crate::runtime::{Error, Handler, Launcher, Module};
use crate::sched::{self, Group, Wait};

/// The home folder of code that is in no file. By convention this path never exists.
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
        let observer = EmbedderObserver::new(module.on_output);
        let handler = Handler {
            code_cache: None,
            name: format!("module {}", path.display()),
            entry: path,
            env: module.env.into_iter().collect(),
            permissions: Arc::new(module.permissions.unwrap_or_else(|| Permissions::new(home))),
            limits: module.call_limits.to_request_limits()?,
            quotas,
            group: Group::new(NonZeroU32::MIN),
            observer: observer.clone(),
            app: None,
            services: None,
        };
        let (exited, exit) = oneshot::channel::<()>();
        let startup = Startup { entry, lifetime, ..Startup::default() };
        let loading = launcher.launch_handler(handler, startup, Some(host), move || drop(exited));

        let until_shutdown = StopIsolateOnDrop(Some(loading.dispatcher.clone()));
        jobs.detach("isolate's keeper", async move {
            _ = exit.await;
            drop(until_shutdown);
        });
        let dispatcher = await_loading(loading).await?;
        Ok(Self(Arc::new(IsolateInner { dispatcher, observer, jobs, value_limit: module.call_limits.value })))
    }
}

/// Returns the module's entry point, the path that names the module, and its default home folder.
fn locate(code: ModuleCode) -> Result<(EntryPoint, PathBuf, PathBuf), Error> {
    match code {
        ModuleCode::Source { name, code } => {
            Ok((EntryPoint::Source { name: name.clone(), code }, name.into(), NO_HOME.into()))
        }
        ModuleCode::File(path) => {
            let real = sched::blocking(Wait::File, || path.canonicalize())
                .map_err(|error| Error::Load(format!("cannot read {}: {error}", path.display())))?;
            let home = real.parent().unwrap_or(NO_HOME.as_ref()).into();
            Ok((EntryPoint::File(real.to_string_lossy().into()), real, home))
        }
    }
}

async fn await_loading(loading: LoadingHandler) -> Result<Arc<Dispatcher>, Error> {
    let mut unless_loaded = StopIsolateOnDrop(Some(loading.dispatcher.clone()));
    match loading.finish().await {
        (dispatcher, Ok(_)) => {
            unless_loaded.0 = None;
            Ok(dispatcher)
        }
        (_, Err((Failure::NO_ROOM, reason))) => Err(Error::Start(reason)),
        (_, Err((failure, reason))) => Err(failure.limit.map_or(Error::Load(reason), Error::LimitExceeded)),
    }
}

struct StopIsolateOnDrop(Option<Arc<Dispatcher>>);

impl Drop for StopIsolateOnDrop {
    fn drop(&mut self) {
        if let Some(dispatcher) = &self.0 {
            stop(dispatcher);
        }
    }
}
