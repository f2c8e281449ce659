//! `napi_env`: one addon in one isolate. Every call between the addon and V8 goes through here, in either direction.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::pin::Pin;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use super::ffi::{NapiResult, NapiStatus, NapiValue, Opaque};
use super::lifetimes::Finalizer;
use super::state::Addons;
use crate::engine::IsolateHandle;
use crate::engine::native::{IntoJs, Js, Result, Throw, Value};
use crate::engine::realm::Realm;

pub struct NapiEnv {
    /// The owner of this environment.
    addons: *const Addons,
    isolate: Arc<IsolateHandle>,
    /// The slot of `_global_context`, so that a call need not make a handle.
    context: v8::Local<'static, v8::Context>,
    _global_context: v8::Global<v8::Context>,
    pub version: i32,
    pub url: CString,
    pub last_error: Cell<ErrorInfo>,
    /// What the addon has thrown, or a call of its own has caught. V8 gets it when the addon returns.
    pub exception: RefCell<Option<v8::Global<v8::Value>>>,
    pub instance_data: Cell<Option<Finalizer>>,
    pub handle_scopes: RefCell<Vec<OpenScope>>,
}

/// `napi_extended_error_info`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ErrorInfo {
    pub message: *const c_char,
    engine_reserved: Opaque,
    engine_code: u32,
    pub status: NapiStatus,
}

impl ErrorInfo {
    fn of(status: NapiStatus) -> Self {
        Self { message: std::ptr::null(), engine_reserved: Opaque::NULL, engine_code: 0, status }
    }
}

/// A handle scope that the addon has opened. Dropping it closes it.
pub struct OpenScope {
    pub _scope: Pin<Box<v8::ScopeStorage<v8::HandleScope<'static, ()>>>>,
    /// For an escapable scope that nothing has escaped from yet, a handle in the scope outside it.
    pub escape_slot: Option<NapiValue>,
}

impl NapiEnv {
    pub fn new(js: &mut Js, addons: &Rc<Addons>, version: i32, url: String) -> Self {
        let slot = v8::Global::new(js, js.get_current_context()).into_raw();
        // SAFETY: a `Local` is the address of a slot that the collector updates, as a raw `Global` is. The `Global` is
        // made again from its own raw form, and keeps the slot for as long as the environment lives.
        let (context, _global_context) = unsafe {
            (
                std::mem::transmute::<NonNull<v8::Context>, v8::Local<v8::Context>>(slot),
                v8::Global::from_raw(js, slot),
            )
        };
        Self {
            addons: Rc::as_ptr(addons),
            isolate: Realm::of(js).handle.clone(),
            context,
            _global_context,
            version,
            url: CString::new(url).unwrap_or_default(),
            last_error: Cell::new(ErrorInfo::of(NapiStatus::Ok)),
            exception: RefCell::default(),
            instance_data: Cell::default(),
            handle_scopes: RefCell::default(),
        }
    }

    pub fn addons(&self) -> &Addons {
        // SAFETY: the `Addons` must be alive. It owns this environment, and never moves from its `Rc`.
        unsafe { &*self.addons }
    }

    /// Runs the addon's code, and throws in V8 what the addon has thrown.
    #[inline]
    pub fn enter<T>(&self, js: &mut Js, addon_code: impl FnOnce() -> T) -> Result<T> {
        let depth = self.handle_scopes.borrow().len();
        self.last_error.set(ErrorInfo::of(NapiStatus::Ok));
        let result = addon_code();
        assert_eq!(self.handle_scopes.borrow().len(), depth, "{:?} has left a handle scope open", self.url);
        let exception = self.exception.take();
        if self.isolate.exit().is_some() {
            Realm::of(js).resume_stopping(js);
            return Err(Throw::Pending);
        }
        let Some(exception) = exception else { return Ok(result) };
        // An exception would take the place of a termination, such as that of a timeout in `node:vm`.
        if !js.is_execution_terminating() {
            let exception = v8::Local::new(js, exception);
            js.throw_exception(exception);
        }
        Err(Throw::Pending)
    }

    /// Makes `exception` pending, and returns the status that says so.
    pub fn throw(&self, js: &Js, exception: Value) -> NapiStatus {
        self.exception.replace(Some(v8::Global::new(js, exception)));
        NapiStatus::PendingException
    }

    /// Makes an error of ours pending.
    pub fn throw_new(&self, js: &mut Js, error: Throw) -> NapiStatus {
        error.into_js(js).map_or(NapiStatus::GenericFailure, |error| self.throw(js, error))
    }

    fn cannot_run_js(&self) -> NapiStatus {
        if self.version >= 10 { NapiStatus::CannotRunJs } else { NapiStatus::PendingException }
    }
}

/// The first parameter of most of Node-API's functions. Each function's body runs inside one of these methods.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct EnvArg<'a>(pub Option<&'a NapiEnv>);

impl EnvArg<'_> {
    /// Runs a body that does not touch V8, and records its status for `napi_get_last_error_info`.
    #[inline]
    pub fn plain(self, body: impl FnOnce(&NapiEnv) -> NapiResult) -> NapiStatus {
        let Some(env) = self.0 else { return NapiStatus::InvalidArg };
        let status = NapiStatus::of(body(env));
        env.last_error.set(ErrorInfo::of(status));
        status
    }

    /// Runs a body that cannot throw. The handles that it makes are in the addon's current scope.
    #[inline]
    pub fn scoped(self, body: impl FnOnce(&NapiEnv, &mut Js) -> NapiResult) -> NapiStatus {
        self.plain(|env| {
            // The addon may call only while its isolate is entered, and inside a handle scope.
            v8::callback_scope!(unsafe js, env.context);
            body(env, js)
        })
    }

    /// Runs a body that may run JavaScript. What that throws becomes the pending exception.
    #[inline]
    pub fn scripted(self, body: impl FnOnce(&NapiEnv, &mut Js) -> NapiResult) -> NapiStatus {
        self.scoped(|env, js| {
            if env.exception.borrow().is_some() {
                return Err(NapiStatus::PendingException);
            }
            if env.isolate.exit().is_some() || js.is_execution_terminating() {
                return Err(env.cannot_run_js());
            }
            v8::tc_scope!(let js, js);
            let result = body(env, js);
            match js.exception() {
                _ if js.has_terminated() => Err(env.cannot_run_js()),
                Some(exception) => Err(env.throw(js, exception)),
                None => result,
            }
        })
    }
}
