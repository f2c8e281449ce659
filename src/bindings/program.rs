//! What the isolates of one program share, and what each is told about itself.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use super::app::AppSetup;
use super::deadlock::{self, Deadlock};
use super::domain::Domain;
use super::env::Env;
use super::fs::Descriptors;
use super::handler::Observer;
use super::host::Host;
use super::messaging::{Broadcasts, Cycles};
use super::stdio::Output;
use super::wasm_types::WasmTypes;
use crate::engine::realm::{Realm, State};
use crate::engine::{Activity, Budget, Exit, Family, Handle, Launch, Lifetime, Limits, Quotas};
use crate::loader::{LoadedFile, Loader};
use crate::permit::{Permissions, Permit};
use crate::sched::Exhausted;

/// A main isolate and all that it starts.
pub struct Program {
    pub loader: Arc<Loader>,
    pub output: Output,
    /// A native charges `Budget::of` its isolate instead, which may be nested in this one.
    pub budget: Option<Arc<Budget>>,
    family: Arc<Family>,
    pub(super) startup: Startup,
    pub(super) permit: Permit,
    pub(super) broadcasts: Arc<Broadcasts>,
    pub(super) cycles: Cycles,
    pub(super) wasm_types: WasmTypes,
    pub(super) descriptors: Descriptors,
    pub(super) main: OnceLock<Arc<Handle>>,
    domain: Arc<Domain>,
    pub(super) activity: Arc<Activity>,
    pub(super) deadlock: Deadlock,
    next_thread_id: AtomicU32,
    isolates: AtomicUsize,
}

/// What the main isolate is to do. `Script` describes each field.
#[derive(Default)]
pub struct Startup {
    pub entry: Entry,
    pub requires: Vec<String>,
    pub imports: Vec<String>,
    pub env_files: Vec<String>,
    pub is_module: Option<bool>,
    pub print: bool,
    pub check_only: bool,
    /// It gets what the program would have written to standard output and error.
    pub observer: Option<Arc<dyn Observer>>,
    /// The embedder that calls it, if one does.
    pub host: Option<Arc<Host>>,
    /// What a server gives it, if one runs it.
    pub app: Option<AppSetup>,
    pub permissions: Option<Arc<Permissions>>,
    pub quotas: Option<Quotas>,
    /// It counts only with `quotas`.
    pub lifetime: Lifetime,
}

#[derive(Default)]
pub enum Entry {
    File(String),
    Source {
        name: String,
        code: String,
    },
    #[default]
    Repl,
}

impl Program {
    pub fn new(loader: Arc<Loader>, startup: Startup) -> Arc<Self> {
        let on_quiet = |program: Weak<Self>| {
            move || program.upgrade().iter().for_each(|program| deadlock::on_quiet(program))
        };
        let permit = Permit::new(startup.permissions.clone());
        let budget = startup.quotas.map(|quotas| Budget::new(quotas, startup.lifetime, None));
        let rules = startup.app.as_ref().and_then(|app| app.module_rules.clone());
        Arc::new_cyclic(|program| Self {
            loader: if permit.is_restricted() {
                loader.within(permit.clone()).with_rules(rules).into()
            } else {
                loader
            },
            permit,
            domain: Domain::new(budget.clone()),
            budget,
            family: Arc::default(),
            startup,
            output: Output::default(),
            broadcasts: Arc::default(),
            cycles: Cycles::default(),
            wasm_types: WasmTypes::default(),
            descriptors: Descriptors::default(),
            main: OnceLock::new(),
            activity: Arc::new(Activity::new(on_quiet(program.clone()))),
            deadlock: Deadlock::default(),
            next_thread_id: AtomicU32::new(0),
            isolates: AtomicUsize::new(0),
        })
    }

    /// Stops every isolate and cancels their ops, from any thread, whether or not they answer.
    pub fn stop(&self, exit: Exit) {
        self.family.stop(exit);
    }

    /// The files that a restricted program's code has come from so far, in the order of their paths.
    pub fn loaded_files(&self) -> Vec<LoadedFile> {
        self.loader.loaded_files()
    }

    pub(super) fn has_workers(&self) -> bool {
        self.isolates.load(Relaxed) > 1
    }
}

/// One isolate of a program.
pub struct Member {
    pub(super) program: Arc<Program>,
    pub(super) domain: Arc<Domain>,
    is_leader: bool,
    /// `worker_threads.threadId`, which is zero for the main isolate.
    pub(super) thread_id: u32,
    /// `process.argv` after the executable.
    pub(super) argv: Vec<String>,
    /// A task host takes on the one of its tasks' caller.
    env: RefCell<Env>,
    pub(super) limits: Limits,
}

impl Member {
    /// The first to join is the main isolate.
    pub fn join(program: &Arc<Program>, argv: Vec<String>, env: Env, limits: Limits) -> Self {
        Self::join_domain(program, program.domain.clone(), argv, env, limits)
    }

    pub(super) fn join_domain(
        program: &Arc<Program>,
        domain: Arc<Domain>,
        argv: Vec<String>,
        env: Env,
        limits: Limits,
    ) -> Self {
        program.isolates.fetch_add(1, Relaxed);
        Self {
            program: program.clone(),
            thread_id: program.next_thread_id.fetch_add(1, Relaxed),
            argv,
            env: RefCell::new(env),
            limits: domain.budget.as_ref().map_or(limits, |budget| limits.within(budget)),
            is_leader: domain.leader.get().is_none(),
            domain,
        }
    }

    /// Starts its isolate. `Launch` describes the arguments.
    pub fn launch(
        self,
        name: impl Into<String>,
        main: &'static str,
        setup: impl FnOnce(&Realm) + Send + 'static,
        on_exit: impl FnOnce(Exit) + Send + 'static,
    ) -> Result<Arc<Handle>, Exhausted> {
        // A process may have any number of handlers, which must not take its last threads or mappings.
        let essential = self.is_main() && self.program.startup.observer.is_none();
        let (limits, activity) = (self.limits, self.program.activity.clone());
        let (budget, family) = (self.domain.budget.clone(), self.program.family.clone());
        let setup = Box::new(move |realm: &Realm| {
            self.install(realm);
            setup(realm);
        });
        Launch {
            name: name.into(),
            main,
            limits,
            budget,
            family,
            activity,
            essential,
            setup,
            on_exit: Box::new(on_exit),
        }
        .spawn()
    }

    fn install(self, realm: &Realm) {
        if self.is_main() {
            self.program.main.get_or_init(|| realm.handle.clone());
        }
        self.domain.leader.get_or_init(|| realm.handle.clone());
        self.domain.env.get_or_init(|| self.env());
        realm.insert(self);
    }

    pub(super) fn of(isolate: &v8::Isolate) -> std::rc::Rc<Self> {
        Realm::of(isolate).find().expect("every isolate is launched as a member of a program")
    }

    pub(super) fn env(&self) -> Env {
        self.env.borrow().clone()
    }

    pub(super) fn has_env(&self, env: &Env) -> bool {
        self.env.borrow().is_shared_with(env)
    }

    pub(super) fn set_env(&self, env: Env) {
        self.env.replace(env);
    }

    pub(super) fn is_main(&self) -> bool {
        self.thread_id == 0
    }
}

impl State for Member {
    fn release(&self) {
        self.program.output.flush(self.thread_id);
        if let Some(pool) = self.domain.pool.get().filter(|_| self.is_leader) {
            pool.close();
        }
        if self.is_main() {
            self.program.descriptors.close_all();
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.program.isolates.fetch_sub(1, Relaxed);
    }
}
