//! A program: a main isolate, the workers and task runners that it starts, and what they share.
//!
//! Each isolate has an [`IsolateInfo`], which leads to its [`Program`] and to its [`ResourceGroup`]. Higher layers
//! keep their shared state in the [`TypeMap`] of one or the other, so this layer names none of them.

mod app;
mod charged;
mod command_line;
mod env;
mod isolate_info;
mod nested_setup;
mod output;
mod profile_files;
mod resource_group;
pub mod source_map;
mod type_map;

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

pub use app::{AppSetup, KvAccess, PortOpener};
pub use charged::Charged;
pub use command_line::CommandLine;
pub use env::Env;
pub use isolate_info::IsolateInfo;
pub use nested_setup::NestedSetup;
pub use output::{OutputStream, ProgramOutput};
pub use profile_files::{ProfileFiles, ProfileSettings};
pub use resource_group::ResourceGroup;
pub use type_map::{SharedState, TypeMap};

use crate::debugger::Debugger;
use crate::engine::profiler::CpuRecording;
use crate::engine::{Budget, BusyCounter, Exit, IsolateHandle, IsolateSet, Lifetime, Quotas};
use crate::loader::{CodeCache, LoadedFile, Loader};
use crate::permissions::{OwnCwd, Permissions, Permit};

/// A main isolate and all that it starts.
pub struct Program {
    pub loader: Arc<Loader>,
    pub output: ProgramOutput,
    /// The limit on the whole program. A native charges `Budget::of` its isolate instead, which may be nested in this
    /// one.
    pub budget: Option<Arc<Budget>>,
    isolates: Arc<IsolateSet>,
    pub startup: Startup,
    pub permit: Permit,
    /// What higher layers keep for the whole program. It is released when the main isolate stops.
    pub state: TypeMap,
    /// The main isolate, once it has started.
    pub main: OnceLock<Arc<IsolateHandle>>,
    resource_group: Arc<ResourceGroup>,
    /// Tells when every isolate is idle, which is how a deadlock is noticed.
    pub busy_counter: Arc<BusyCounter>,
    next_thread_id: AtomicU32,
    /// How many isolates the program has now.
    isolate_count: AtomicUsize,
}

/// What the main isolate is to do. `Script` describes each field.
#[derive(Default)]
pub struct Startup {
    pub entry: EntryPoint,
    pub requires: Vec<String>,
    pub imports: Vec<String>,
    pub env_files: Vec<String>,
    pub command_line: CommandLine,
    pub nested: Option<NestedSetup>,
    pub is_module: Option<bool>,
    pub print: bool,
    pub check_only: bool,
    /// Whether the program handles events, for a server or an embedder, instead of running to its end.
    pub is_handler: bool,
    /// What the server gives the program, if a server runs it.
    pub app: Option<AppSetup>,
    pub code_cache: Option<CodeCache>,
    pub permissions: Option<Arc<Permissions>>,
    pub quotas: Option<Quotas>,
    /// Limits on the program's total time, which apply only if it has `quotas`.
    pub lifetime: Lifetime,
    /// What lists the program's isolates for debugging. Only `isoproc run` and `isoproc dev` have one.
    pub debugger: Option<Arc<Debugger>>,
}

/// The code that a program starts with.
#[derive(Default)]
pub enum EntryPoint {
    File(String),
    Source {
        name: String,
        code: String,
    },
    /// The id of a builtin module whose `main` runs other programs: the test runner, or watch mode.
    Builtin(&'static str),
    #[default]
    Repl,
}

impl Program {
    pub fn new(loader: Arc<Loader>, startup: Startup) -> Arc<Self> {
        let on_quiet = |program: Weak<Self>| {
            move || {
                if let Some(program) = program.upgrade() {
                    program.state.on_quiet(&program);
                }
            }
        };
        let permit = match &startup.nested {
            Some(nested) => Permit::with_own_cwd(OwnCwd::new(nested.cwd.clone())),
            None => Permit::new(startup.permissions.clone()),
        };
        let output = ProgramOutput::new(startup.nested.as_ref().map(|nested| nested.streams.clone()));
        let budget = startup.quotas.map(|quotas| Budget::new(quotas, startup.lifetime, None));
        let rules = startup.app.as_ref().and_then(|app| app.module_rules.clone());
        Arc::new_cyclic(|program| Self {
            loader: if permit.is_restricted() {
                loader.within(permit.clone()).with_rules(rules).into()
            } else {
                loader
            },
            permit,
            resource_group: ResourceGroup::new(budget.clone()),
            budget,
            isolates: Arc::default(),
            startup,
            output,
            state: TypeMap::default(),
            main: OnceLock::new(),
            busy_counter: Arc::new(BusyCounter::new(on_quiet(program.clone()))),
            next_thread_id: AtomicU32::new(0),
            isolate_count: AtomicUsize::new(0),
        })
    }

    /// Stops every isolate and cancels their ops, whether or not the isolates respond. Any thread may call this.
    pub fn stop(&self, exit: Exit) {
        self.isolates.stop(exit);
    }

    /// Starts one CPU profile of all the program's isolates, those that start later too.
    pub fn record_cpu(&self) -> std::io::Result<CpuRecording> {
        /// Twice the rate of Go's profiles, since a server's samples are shared among many programs.
        const INTERVAL: Duration = Duration::from_millis(5);
        let recording = CpuRecording::start(INTERVAL)?;
        self.isolates.record_in(&recording);
        Ok(recording)
    }

    /// Disconnects the debuggers that are attached to the program, so that it can finish.
    pub fn disconnect_debuggers(&self) {
        if let Some(debugger) = &self.startup.debugger {
            debugger.disconnect_from(self.number_for_debugger());
        }
    }

    fn number_for_debugger(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The files that a restricted program's code has come from so far, in the order of their paths.
    pub fn loaded_files(&self) -> Vec<LoadedFile> {
        self.loader.loaded_files()
    }

    /// Whether the program has any isolate besides the main one.
    pub fn has_workers(&self) -> bool {
        self.isolate_count.load(Relaxed) > 1
    }
}
