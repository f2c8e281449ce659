//! One call from a native into SQLite: what the hooks may know of it, and how its failure becomes an exception.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use rusqlite::ffi;

use super::connection::SqlConnection;
use crate::engine::native::{Js, Result, Throw, Value, caught};
use crate::engine::realm::Realm;
use crate::sched;

/// The stack that one call may use. An M has twice as much below the deepest JavaScript.
const STACK_ALLOWANCE: usize = 1 << 20;

thread_local!(static CURRENT: Cell<*const SqlCall<'static>> = const { Cell::new(ptr::null()) });

/// The function of `js/` through which SQLite reaches a connection's functions and its authorizer.
pub type Callback<'s> = v8::Local<'s, v8::Function>;

pub struct SqlCall<'a> {
    pub connection: &'a SqlConnection,
    script: Option<(v8::Local<'a, v8::Context>, Callback<'a>)>,
    /// False for a call from a destructor, which may run inside the garbage collector or a signal handler.
    may_yield: bool,
    stack_floor: usize,
    /// What a callback threw.
    exception: Cell<Option<v8::Global<v8::Value>>>,
    /// Why a hook made the statement fail.
    failure: Cell<Option<Throw>>,
    /// Why a file or memory was first refused. SQLite goes on without some of what it asks for.
    refusal: Cell<Option<Throw>>,
}

/// Calls `hook` with the call that this thread is in. `None` if SQLite is working for something other than a script.
#[inline]
pub fn with_call<T>(hook: impl FnOnce(&SqlCall) -> T) -> Option<T> {
    // SAFETY: the call must be alive. `CURRENT` points to one only while `SqlCall::enter` borrows it on this thread.
    unsafe { CURRENT.get().as_ref() }.map(hook)
}

impl SqlConnection {
    /// Runs `body`, which may use SQLite's handle of this connection. SQLite can run scripts only with a `callback`.
    pub fn call<'s, T>(
        &self,
        js: &mut Js<'s, '_>,
        callback: Option<Callback<'s>>,
        body: impl FnOnce(&mut Js<'s, '_>, &SqlCall) -> Result<T>,
    ) -> Result<T> {
        if self.raw().is_null() {
            return Err(invalid_state("database is not open"));
        }
        if self.is_authorizing.load(Relaxed) {
            return Err(invalid_state("database cannot be accessed from an authorizer callback"));
        }
        let script = callback.map(|callback| (js.get_current_context(), callback));
        let call = SqlCall { script, ..SqlCall::new(self, true) };
        let outcome = call.enter(|call| body(js, call));
        if !self.is_in_call() {
            self.finalize_garbage();
        }
        let Some(exception) = call.exception.take() else { return outcome };
        let exception = v8::Local::new(js, exception);
        js.throw_exception(exception);
        Err(Throw::Pending)
    }
}

impl<'a> SqlCall<'a> {
    pub fn new(connection: &'a SqlConnection, may_yield: bool) -> Self {
        Self {
            connection,
            script: None,
            may_yield,
            stack_floor: stack_position().saturating_sub(STACK_ALLOWANCE),
            exception: Cell::new(None),
            failure: Cell::new(None),
            refusal: Cell::new(None),
        }
    }

    /// Makes this the thread's current call while `body` runs.
    pub fn enter<T>(&self, body: impl FnOnce(&Self) -> T) -> T {
        let outer = CURRENT.replace(ptr::from_ref(self).cast());
        self.connection.calls.fetch_add(1, Relaxed);
        let outcome = body(self);
        self.connection.calls.fetch_sub(1, Relaxed);
        CURRENT.set(outer);
        outcome
    }

    /// Whether the G may give up its P here. It must not while it holds one of SQLite's locks.
    pub fn may_yield(&self) -> bool {
        self.may_yield && !sched::is_unstoppable()
    }

    /// Lets the scheduler preempt the isolate. Returns false if the isolate must stop.
    pub fn checkpoint(&self) -> bool {
        if self.may_yield() {
            sched::checkpoint();
        }
        self.connection.isolate.exit().is_none()
    }

    pub fn is_stack_used_up(&self) -> bool {
        stack_position() < self.stack_floor
    }

    /// Sets the error that the call throws in place of SQLite's.
    pub fn fail(&self, why: Throw) {
        self.failure.set(self.failure.take().or(Some(why)));
    }

    /// Sets the error that the call throws if SQLite reports that it lacked a file or memory.
    pub fn note_refusal(&self, why: Throw) {
        self.refusal.set(self.refusal.take().or(Some(why)));
    }

    /// Runs `body`, which may call the connection's callback. `None` if that throws, which the call then does too, or
    /// if the call has no callback.
    pub fn run_script<T>(
        &self,
        body: impl for<'s> FnOnce(&mut Js<'s, '_>, &ScriptCallback<'s>) -> Result<T>,
    ) -> Option<T> {
        let (context, callback) = self.script?;
        v8::callback_scope!(unsafe js, context);
        v8::scope!(let js, js);
        let callback = ScriptCallback(v8::Local::new(js, callback));
        match caught(js, |js| body(js, &callback)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(thrown)) => {
                self.exception.set(self.exception.take().or_else(|| Some(v8::Global::new(js, thrown))));
            }
            Err(terminating) => self.fail(terminating),
        }
        None
    }

    /// Turns any status but `SQLITE_OK` into the connection's latest error.
    pub fn check(&self, status: c_int) -> Result<()> {
        if status == ffi::SQLITE_OK { Ok(()) } else { Err(self.error(status)) }
    }

    #[cold]
    pub fn error(&self, status: c_int) -> Throw {
        let database = self.connection.raw();
        let kind = status & 0xff;
        let refusal = match kind {
            ffi::SQLITE_NOMEM | ffi::SQLITE_CANTOPEN | ffi::SQLITE_IOERR => self.refusal.take(),
            ffi::SQLITE_READONLY => {
                self.connection.denied_write.with(|denied| denied.clone()).map(Throw::from)
            }
            _ => None,
        };
        // SAFETY: both functions take an open connection or null, and the text is copied before SQLite runs again.
        self.failure.take().or(refusal).unwrap_or_else(|| unsafe {
            match ffi::sqlite3_extended_errcode(database) {
                code if code & 0xff == kind => sqlite_error(code, text_of(ffi::sqlite3_errmsg(database))),
                _ => sqlite_error(status, None),
            }
        })
    }
}

pub struct ScriptCallback<'s>(Callback<'s>);

impl<'s> ScriptCallback<'s> {
    pub fn invoke(&self, js: &mut Js<'s, '_>, arguments: &[Value]) -> Result<Value<'s>> {
        // The script may call a host function that uses SQLite for the embedder.
        let call = CURRENT.replace(ptr::null());
        let outcome = Realm::of(js).invoke(js, self.0, arguments);
        CURRENT.set(call);
        outcome
    }
}

/// Node's error for one of SQLite's codes. The message defaults to the code's description.
pub fn sqlite_error(code: c_int, message: Option<String>) -> Throw {
    // SAFETY: `sqlite3_errstr` returns static text for any code.
    let description = unsafe { text_of(ffi::sqlite3_errstr(code)) }.unwrap_or_default();
    Throw::error("ERR_SQLITE_ERROR", message.unwrap_or_else(|| description.clone()))
        .with_number("errcode", code)
        .with("errstr", description)
}

pub fn invalid_state(message: &str) -> Throw {
    Throw::error("ERR_INVALID_STATE", message)
}

/// # Safety
/// `text` must be null, or end in a zero byte.
pub unsafe fn text_of(text: *const c_char) -> Option<String> {
    // SAFETY: the caller guarantees the zero byte.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

#[inline]
fn stack_position() -> usize {
    let marker = 0u8;
    ptr::from_ref(std::hint::black_box(&marker)).addr()
}
