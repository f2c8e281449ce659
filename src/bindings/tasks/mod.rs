//! `go()`: light tasks on a pool of isolates, which are called *hosts*.
//!
//! A task waits in the pool's queue until a host starts it, so none is ever stuck behind another.
//! `caller.rs` is the side that submits, and `hosting.rs` the side that runs. `placement.rs` decides who takes what,
//! `watch.rs` and `retire.rs` grow and shrink the pool, and `scope.rs` says what is cancelled together.

mod caller;
mod code;
mod host;
mod hosting;
mod placement;
mod pool;
mod queue;
mod retire;
mod scope;
mod setups;
mod task;
mod timeout;
mod watch;

use caller::{cancel, configure, create_scope, drop_scope, resume, set_listener, submit, withdraw};
use code::{caller_name, intern, text};
use hosting::{note_leftovers, pause, raise, restart_timeout, send, serve, set_host_hooks};
pub use pool::Pool;
use setups::{add_setup, drop_setup, setup, setup_count};

use crate::engine::native::{Binding, natives};

pub const BINDING: Binding = Binding {
    name: "tasks",
    natives: natives! {
        "callerName" => caller_name(),
        "intern" => intern(text),
        "text" => text(id),
        "setListener" => set_listener(listener),
        "submit" => submit(id, code, arguments, is_sole, transfer, get_terms),
        "resume" => resume(id, is_wanted),
        "createScope" => create_scope(),
        "dropScope" => drop_scope(scope),
        "cancel" => cancel(scope),
        "withdraw" => withdraw(scope),
        "configure" => configure(options),
        "addSetup" => add_setup(url, call),
        "dropSetup" => drop_setup(index),
        "setupCount" => setup_count(),
        "setup" => setup(url, index),
        "setHostHooks" => set_host_hooks(run, retire, report),
        "serve" => serve(),
        "pause" => pause(),
        "restartTimeout" => restart_timeout(slot, at_least),
        "send" => send(slot, kind, value, transfer, leftovers),
        "noteLeftovers" => note_leftovers(leftovers),
        "raise" => raise(error),
    },
};
