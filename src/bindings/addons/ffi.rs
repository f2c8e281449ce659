//! The C types of Node-API.
//!
//! Only an addon can make an [`Out`], an [`In`] or a [`NapiValue`] of its own, by passing one. Node-API says what each must
//! point to, so their methods are safe to call.

use std::ffi::{CStr, c_void};
use std::mem::{MaybeUninit, transmute};

use super::env::NapiEnv;
use crate::engine::native::Value;

/// `napi_status`, without the codes that we never return.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub enum NapiStatus {
    Ok = 0,
    InvalidArg = 1,
    ObjectExpected = 2,
    StringExpected = 3,
    NameExpected = 4,
    FunctionExpected = 5,
    NumberExpected = 6,
    BooleanExpected = 7,
    ArrayExpected = 8,
    GenericFailure = 9,
    PendingException = 10,
    Cancelled = 11,
    EscapeCalledTwice = 12,
    HandleScopeMismatch = 13,
    CallbackScopeMismatch = 14,
    QueueFull = 15,
    Closing = 16,
    BigintExpected = 17,
    DateExpected = 18,
    ArraybufferExpected = 19,
    DetachableArraybufferExpected = 20,
    CannotRunJs = 23,
}

pub type NapiResult<T = ()> = Result<T, NapiStatus>;

impl NapiStatus {
    /// Addons show these words to users, and some programs compare them with Node's.
    pub fn message(self) -> Option<&'static CStr> {
        Some(match self {
            Self::Ok => return None,
            Self::InvalidArg => c"Invalid argument",
            Self::ObjectExpected => c"An object was expected",
            Self::StringExpected => c"A string was expected",
            Self::NameExpected => c"A string or symbol was expected",
            Self::FunctionExpected => c"A function was expected",
            Self::NumberExpected => c"A number was expected",
            Self::BooleanExpected => c"A boolean was expected",
            Self::ArrayExpected => c"An array was expected",
            Self::GenericFailure => c"Unknown failure",
            Self::PendingException => c"An exception is pending",
            Self::Cancelled => c"The async work item was cancelled",
            Self::EscapeCalledTwice => c"napi_escape_handle already called on scope",
            Self::HandleScopeMismatch => c"Invalid handle scope usage",
            Self::CallbackScopeMismatch => c"Invalid callback scope usage",
            Self::QueueFull => c"Thread-safe function queue is full",
            Self::Closing => c"Thread-safe function handle is closing",
            Self::BigintExpected => c"A bigint was expected",
            Self::DateExpected => c"A date was expected",
            Self::ArraybufferExpected => c"An arraybuffer was expected",
            Self::DetachableArraybufferExpected => c"A detachable arraybuffer was expected",
            Self::CannotRunJs => c"Cannot run JavaScript",
        })
    }

    pub fn of(result: NapiResult) -> Self {
        result.err().unwrap_or(Self::Ok)
    }
}

/// Turns the failure of a call into V8 into a status.
pub trait OrFail<T> {
    fn or_fail(self) -> NapiResult<T>;
}

impl<T> OrFail<T> for Option<T> {
    fn or_fail(self) -> NapiResult<T> {
        self.ok_or(NapiStatus::GenericFailure)
    }
}

/// An addon's own pointer, which is only ever given back to it.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Opaque(pub *mut c_void);

// SAFETY: we never read through the pointer. Node-API says on which thread each callback gets it.
unsafe impl Send for Opaque {}
// SAFETY: as for `Send`.
unsafe impl Sync for Opaque {}

impl Opaque {
    pub const NULL: Self = Self(std::ptr::null_mut());
}

pub type NapiFinalize = unsafe extern "C" fn(*const NapiEnv, Opaque, Opaque);

/// `napi_value`: a local handle, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct NapiValue(*const v8::Value);

impl NapiValue {
    pub const NULL: Self = Self(std::ptr::null());

    /// The handle, which is valid for as long as the scope that it was made in.
    pub fn get<'s>(self) -> NapiResult<Value<'s>> {
        // SAFETY: a `Local` is a pointer that is not null, and this one came from `from`.
        unsafe { transmute::<*const v8::Value, Option<Value<'s>>>(self.0) }.ok_or(NapiStatus::InvalidArg)
    }

    /// Makes this handle hold another value, as V8 does when one escapes from a scope.
    ///
    /// # Safety
    /// The handle must be alive, and have a slot that was allocated for it alone.
    pub unsafe fn overwrite(self, value: Value) {
        // SAFETY: a handle is the address of a slot, which holds the address of its value.
        unsafe { self.0.cast::<usize>().cast_mut().write(*(&raw const *value).cast()) };
    }

    /// The handle, if its value has the type `T`.
    pub fn cast<'s, T>(self, otherwise: NapiStatus) -> NapiResult<v8::Local<'s, T>>
    where
        v8::Local<'s, T>: TryFrom<Value<'s>>,
    {
        self.get()?.try_into().map_err(|_| otherwise)
    }
}

impl<'s, T> From<v8::Local<'s, T>> for NapiValue
where
    v8::Local<'s, T>: Into<Value<'s>>,
{
    fn from(value: v8::Local<'s, T>) -> Self {
        Self(&raw const *value.into())
    }
}

/// Where a function puts a result.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    /// Fails if the addon gave no place. A function that makes something checks this first.
    pub fn require(&self) -> NapiResult {
        if self.is_wanted() { Ok(()) } else { Err(NapiStatus::InvalidArg) }
    }

    pub fn set(&self, value: impl Into<T>) -> NapiResult {
        self.set_if_wanted(value);
        self.require()
    }

    pub fn set_if_wanted(&self, value: impl Into<T>) {
        if self.is_wanted() {
            // SAFETY: the addon gave the pointer as a place for one `T`.
            unsafe { self.0.write(value.into()) };
        }
    }

    /// What the addon put in the place, for a parameter that goes both ways.
    pub fn initial(&self) -> NapiResult<T>
    where
        T: Copy,
    {
        // SAFETY: the addon gave the pointer as that of a `T` which it has set.
        unsafe { self.0.as_ref() }.copied().ok_or(NapiStatus::InvalidArg)
    }

    /// The place as an array, of the capacity that the addon gave with it.
    pub fn array<'a>(self, capacity: usize) -> NapiResult<&'a mut [MaybeUninit<T>]> {
        self.require()?;
        // SAFETY: the addon gave the pointer as a place for `capacity` items.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.0.cast(), capacity) })
    }
}

/// An array or a text that an addon passes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

/// The length of a text that ends with a zero.
pub const AUTO_LENGTH: usize = usize::MAX;

impl<T> In<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn array<'a>(self, length: usize) -> NapiResult<&'a [T]> {
        match length {
            0 => Ok(&[]),
            _ if self.is_null() || length > isize::MAX as usize / size_of::<T>() => {
                Err(NapiStatus::InvalidArg)
            }
            // SAFETY: the addon gave the pointer as that of `length` items.
            _ => Ok(unsafe { std::slice::from_raw_parts(self.0, length) }),
        }
    }

    /// The units of a text, whose length may be [`AUTO_LENGTH`].
    pub fn text<'a>(self, mut length: usize) -> NapiResult<&'a [T]>
    where
        T: Default + PartialEq,
    {
        if length == AUTO_LENGTH && !self.is_null() {
            // SAFETY: the addon gave the pointer as that of a text which ends with a zero.
            length = (0..AUTO_LENGTH).take_while(|&at| unsafe { *self.0.add(at) != T::default() }).count();
        }
        if length > i32::MAX as usize { Err(NapiStatus::InvalidArg) } else { self.array(length) }
    }

    pub fn opaque(self) -> Opaque {
        Opaque(self.0.cast_mut().cast())
    }
}
