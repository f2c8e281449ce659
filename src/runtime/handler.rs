//! Starting a program that answers requests.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use futures_channel::oneshot;

use super::Launcher;
use crate::bindings::app::AppSetup;
use crate::bindings::handler::{self, Desk, Failure, Loaded, Observer, RequestLimits};
use crate::bindings::{Entry, Member, Program, Startup};
use crate::engine::{Limits, Quotas};
use crate::permit::Permissions;
use crate::sched::{self, Group, Meter, Reading, Scheduler, Spawn};

/// A module that answers requests, and the terms on which it runs.
pub struct Handler {
    /// What dumps call its isolate.
    pub name: String,
    pub entry: PathBuf,
    pub env: Vec<(String, String)>,
    pub permissions: Arc<Permissions>,
    pub limits: RequestLimits,
    pub quotas: Quotas,
    pub group: Arc<Group>,
    pub observer: Arc<dyn Observer>,
    /// `None` for an embedder's module.
    pub app: Option<AppSetup>,
}

/// A handler whose isolate has been launched.
pub(super) struct Loading {
    pub desk: Arc<Desk>,
    loaded: oneshot::Receiver<Loaded>,
}

impl Launcher {
    /// Loads a handler in an isolate of its own, which runs until its desk is retired or ended.
    /// Its limits are watched from the calling G's group.
    pub async fn start_handler(
        &self,
        handler: Handler,
        on_launch: impl FnOnce(&Arc<Desk>),
    ) -> (Arc<Desk>, Loaded) {
        let entry = Entry::File(handler.entry.to_string_lossy().into());
        let loading = self.launch_handler(handler, Startup { entry, ..Startup::default() }, || {});
        on_launch(&loading.desk);
        loading.finish().await
    }

    /// `after_exit` is called, or dropped, once the desk has ended.
    pub(super) fn launch_handler(
        &self,
        handler: Handler,
        startup: Startup,
        after_exit: impl FnOnce() + Send + 'static,
    ) -> Loading {
        let Handler { name, entry, env, permissions, limits, quotas, group, observer, app } = handler;
        let entry = entry.to_string_lossy().into_owned();
        let startup = Startup {
            permissions: Some(permissions),
            quotas: Some(quotas),
            observer: Some(observer.clone()),
            app,
            ..startup
        };
        let program = Program::new(self.loader.clone(), startup);
        let member = Member::join(&program, vec![entry], env.into_iter().collect(), Limits::default());
        let (report, loaded) = oneshot::channel();
        let desk = Arc::new_cyclic(|desk| {
            let meter = watch(desk.clone(), observer.clone());
            Desk::new(desk.clone(), limits, program, meter, observer, report)
        });

        // The isolate inherits its group and its meter from this G.
        let (own, served, ended) = (desk.clone(), desk.clone(), desk.clone());
        Spawn::new("launch").group(group).meter(desk.meter.clone()).spawn(async move {
            let setup = move |realm: &_| handler::install(realm, served);
            let on_exit = move |exit| {
                ended.on_exit(exit);
                after_exit();
            };
            if let Err(error) = member.launch(name, "bootstrap/handler", setup, on_exit) {
                own.end(Failure::NO_ROOM, None, &error.to_string());
            }
        });
        Loading { desk, loaded }
    }

    /// Frees the sources and the compiled code of handlers in these folders, which have been retired.
    pub fn forget_modules(&self, folders: &HashSet<PathBuf>) {
        self.loader.forget(folders);
    }
}

impl Loading {
    pub async fn finish(self) -> (Arc<Desk>, Loaded) {
        let Self { desk, mut loaded } = self;
        let outcome = match desk.within_own_time(desk.limits.startup, &mut loaded).await {
            Some(outcome) => outcome,
            None => {
                let mut reason =
                    format!("it did not load within the startup limit of {:?}", desk.limits.startup);
                reason.extend(desk.reason_for_waiting().map(|waiting| format!(": {waiting}")));
                desk.end(Failure::STARTUP, None, &reason);
                loaded.await
            }
        };
        (desk, outcome.unwrap_or_else(|_| Err((Failure::CRASH, "it was ended while it loaded".into()))))
    }
}

fn watch(desk: Weak<Desk>, observer: Arc<dyn Observer>) -> Arc<Meter> {
    let (scheduler, group) = (Scheduler::current(), sched::current_group());
    Meter::new(move |reading| {
        let (desk, observer) = (desk.clone(), observer.clone());
        Spawn::on(scheduler.clone(), "audit").group(group.clone()).spawn(async move {
            match reading {
                Reading::Used(_) => desk.upgrade().iter().for_each(|desk| desk.audit()),
                Reading::Abandoned => observer.damaged(),
            }
        });
    })
}
