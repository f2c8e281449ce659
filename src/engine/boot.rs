//! Making an isolate, up to the point where its loop can start.

use std::mem::ManuallyDrop;
use std::sync::{Arc, LazyLock};

use super::bootstrap::create_realm;
use super::builtins::{self, SNAPSHOT_BLOBS, SNAPSHOTS, Snapshot};
use super::handle::Handle;
use super::heap_pages::Prefault;
use super::isolate::Isolate;
use super::limits::{self, Limits};
use super::native::{Js, check_layout};
use super::realm::{Field, Realm};
use super::{budget, event_loop, fatal, gc_pauses, modules, platform, spare, v8_tasks};

pub fn create(main: &str, limits: Limits, handle: &Arc<Handle>, setup: impl FnOnce(&Realm)) -> Isolate {
    let mould = Mould::new(main, limits);
    let spare = handle.account.is_none().then(|| spare::take(mould, handle)).flatten();
    let mut isolate = spare.unwrap_or_else(|| mould.cast(handle));
    let _blame = fatal::Blame::new(handle, None);
    let mut entered = isolate.enter();
    let realm = {
        let context: v8::Global<v8::Context> = entered.remove_slot().expect("a new isolate has one");
        v8::scope!(let scope, &mut *entered);
        let context = v8::Local::new(scope, context);
        // It is the isolate's only context, so it is never left.
        let js = &mut *ManuallyDrop::new(v8::ContextScope::new(scope, context));
        check_layout(js);
        let exports = match platform::uses_snapshot() {
            true => {
                js.get_context_data_from_snapshot_once::<v8::Object>(0).expect("the snapshot holds the realm")
            }
            false => bootstrap_from_source(js, &SNAPSHOTS[mould.snapshot]),
        };
        Realm::new(js, exports, handle.clone())
    };
    realm.set_field(Field::Budgeted, f64::from(handle.account.is_some()));
    setup(&realm);
    realm.install(&mut entered);
    handle.attach(&entered);
    limits::enforce(&mut entered, handle);
    event_loop::install_callbacks(&mut entered);
    modules::install_callbacks(&mut entered);
    v8_tasks::install_callbacks(&mut entered);
    gc_pauses::install_callbacks(&mut entered);
    fatal::stop_only_between_collections(&mut entered);
    drop(entered);
    isolate
}

/// All that V8 must know to make an isolate.
#[derive(Clone, Copy, PartialEq)]
pub struct Mould {
    snapshot: usize,
    pub limits: Limits,
}

impl Mould {
    pub fn new(main: &str, limits: Limits) -> Self {
        Self { snapshot: builtins::snapshot_for(main), limits }
    }

    /// An isolate with no realm yet. Its context is in a slot.
    pub fn cast(self, handle: &Arc<Handle>) -> Isolate {
        let (_blame, _prefault) = (fatal::Blame::new(handle, None), Prefault::begin(self.snapshot));
        let mut params = self.limits.create_params();
        if let Some(account) = &handle.account {
            params = params.array_buffer_allocator(budget::allocator(account));
        }
        if platform::uses_snapshot() {
            params = params
                .snapshot_blob(SNAPSHOT_BLOBS[self.snapshot].into())
                .external_references(REFERENCES.0.as_slice().into());
        }
        let mut isolate = Isolate::new(params, self.limits.stack_size(), handle);
        {
            let mut entered = isolate.enter();
            entered.set_oom_error_handler(fatal::out_of_memory);
            v8::scope!(let scope, &mut *entered);
            let context = v8::Context::new(scope, v8::ContextOptions::default());
            let context = v8::Global::new(scope, context);
            scope.set_slot(context);
        }
        isolate
    }
}

fn bootstrap_from_source<'s>(js: &mut Js<'s, '_>, snapshot: &Snapshot) -> v8::Local<'s, v8::Object> {
    v8::tc_scope!(let js, js);
    let source_of = |id: &str| builtins::current_source(id).expect("the build checks that these exist");
    create_realm(js, snapshot, source_of).unwrap_or_else(|| {
        panic!(
            "the bootstrap failed: {}",
            js.stack_trace().map(|stack| stack.to_rust_string_lossy(js)).unwrap_or_default()
        )
    })
}

static REFERENCES: LazyLock<References> = LazyLock::new(|| References(builtins::external_references()));

struct References(Vec<v8::ExternalReference>);

// SAFETY: they are the addresses of immutable statics.
unsafe impl Send for References {}
// SAFETY: as above.
unsafe impl Sync for References {}
