//! The bytes behind a typed array or a `DataView`, without a copy.

use super::{FromJs, Js, Value};

/// Any `ArrayBufferView`. A detached or out-of-bounds one is empty.
///
/// A script can detach or shrink the buffer, so a slice of it borrows the scope, without which no script can run.
///
/// Another isolate may write to shared memory at any time. So a native must not rely on reading the same bytes twice,
/// and copies them before it gives them to code that does, such as a decoder.
#[derive(Clone, Copy)]
pub struct BufferView<'s>(v8::Local<'s, v8::ArrayBufferView>);

impl<'s> FromJs<'s> for BufferView<'s> {
    const EXPECTED: &'static str = "a Buffer, a typed array or a DataView";

    #[inline]
    fn from_js(_: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        value.try_into().ok().map(Self)
    }
}

impl BufferView<'_> {
    /// A typed array of up to this many bytes may live on V8's heap until its buffer is asked for. This is libnode's
    /// setting: the `v8` crate's constant, which is 0, holds only for the static V8.
    pub const MAX_ON_HEAP: usize = 64;

    #[inline]
    pub fn byte_length(&self) -> usize {
        self.0.byte_length()
    }

    #[inline]
    pub fn bytes<'a>(&'a self, _: &'a mut Js) -> &'a [u8] {
        // SAFETY: no JavaScript may run while the slice is in use. Running any takes the scope, which the slice borrows.
        unsafe { self.bytes_unchecked() }
    }

    /// Calls `read` with the bytes. Unlike [`Self::bytes`], this copies a small array that is on V8's heap, which costs
    /// far less than moving the array off it.
    #[inline]
    pub fn read<T>(&self, _: &mut Js, read: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: `read` must run no JavaScript. Running any takes the scope, which is borrowed here.
        unsafe { self.read_unchecked(read) }
    }

    /// [`Self::read`], with the bytes of `other` too.
    #[inline]
    pub fn read_with<T>(&self, other: &BufferView, js: &mut Js, read: impl FnOnce(&[u8], &[u8]) -> T) -> T {
        // SAFETY: `read` must run no JavaScript. Running any takes the scope, which is borrowed here.
        unsafe { self.read_unchecked(|own| other.read(js, |other| read(own, other))) }
    }

    /// [`Self::read`], for a native that makes JavaScript values meanwhile.
    ///
    /// # Safety
    /// `read` must run no JavaScript. It may cause a collection.
    #[inline]
    pub unsafe fn read_unchecked<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        let mut copy = [0; Self::MAX_ON_HEAP];
        read(self.0.get_contents(&mut copy))
    }

    /// The bytes of this view and of `other`.
    #[inline]
    pub fn bytes_with<'a>(&'a self, other: &'a BufferView, _: &'a mut Js) -> (&'a [u8], &'a [u8]) {
        // SAFETY: no JavaScript may run while the slices are in use. Running any takes the scope, which they borrow.
        unsafe { (self.bytes_unchecked(), other.bytes_unchecked()) }
    }

    #[inline]
    pub fn bytes_of_each<'a>(views: &'a [Self], _: &'a mut Js) -> impl Iterator<Item = &'a [u8]> {
        // SAFETY: no JavaScript may run while the slices are in use. Running any takes the scope, which they borrow.
        views.iter().map(|view| unsafe { view.bytes_unchecked() })
    }

    /// For a native that makes JavaScript values while it reads the bytes.
    ///
    /// # Safety
    /// No JavaScript may run while the slice is in use. A collection may.
    #[inline]
    pub unsafe fn bytes_unchecked(&self) -> &[u8] {
        // SAFETY: the bytes must stay in place while the slice is used. The handle keeps the backing store alive,
        // backing stores do not move, and the caller rules out a script that could detach or shrink the buffer.
        unsafe { &*self.raw() }
    }

    /// # Safety
    /// No JavaScript may run while the slice is in use. No other slice of the same buffer may be in use either, and
    /// two views may share one.
    #[inline]
    pub unsafe fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes must stay in place and have no other reference. The handle keeps the backing store alive,
        // and the caller rules out scripts and aliases.
        unsafe { &mut *self.raw() }
    }

    /// The view's bytes. Asking for the address moves a small array's bytes off V8's heap, where a collection could
    /// move them.
    #[inline]
    fn raw(&self) -> *mut [u8] {
        match self.0.byte_length() {
            0 => &mut [],
            length => std::ptr::slice_from_raw_parts_mut(self.0.data().cast(), length),
        }
    }
}
