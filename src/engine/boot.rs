//! Making an isolate from the snapshot, up to the point where its loop can start.

use std::sync::{Arc, LazyLock};

use super::builtins::{self, SNAPSHOT_BLOB};
use super::handle::Handle;
use super::isolate::Isolate;
use super::limits::{self, Limits};
use super::realm::Realm;
use super::{event_loop, fatal, modules};

pub fn create(limits: &Limits, handle: &Arc<Handle>, setup: impl FnOnce(&Realm)) -> Isolate {
    let _blame = fatal::Blame::new(handle, None);
    let params = limits
        .create_params()
        .snapshot_blob(SNAPSHOT_BLOB.into())
        .external_references(REFERENCES.0.as_slice().into());
    let mut isolate = Isolate::new(params, limits.stack_size(), handle);
    let mut entered = isolate.enter();
    handle.attach(&entered);
    entered.set_oom_error_handler(fatal::out_of_memory);
    limits::enforce(&mut entered, handle);
    event_loop::install_callbacks(&mut entered);
    modules::install_callbacks(&mut entered);
    let realm = {
        v8::scope!(let scope, &mut *entered);
        let context = v8::Context::new(scope, v8::ContextOptions::default());
        let js = &mut v8::ContextScope::new(scope, context);
        let exports =
            js.get_context_data_from_snapshot_once::<v8::Object>(0).expect("the snapshot holds the realm");
        Realm::new(js, exports, handle.clone())
    };
    setup(&realm);
    realm.install(&mut entered);
    drop(entered);
    isolate
}

static REFERENCES: LazyLock<References> = LazyLock::new(|| References(builtins::external_references()));

struct References(Vec<v8::ExternalReference>);

// SAFETY: they are the addresses of immutable statics.
unsafe impl Send for References {}
// SAFETY: as above.
unsafe impl Sync for References {}
