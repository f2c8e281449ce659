//! The bytes behind a typed array or a `DataView`, without a copy.

use super::{FromJs, Js, Value};

/// Any `ArrayBufferView`. A detached or out-of-bounds one is empty.
///
/// The types do not enforce two rules that natives must keep. A slice from a view must not be held while JavaScript
/// runs, since a script can detach or shrink the buffer. And another isolate may write to shared memory at any time, so
/// a native must not rely on reading the same bytes twice: copy the bytes before validating them.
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
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes must stay in place while the slice is used. The handle keeps the backing store alive,
        // backing stores do not move, and by the rules on this type no script runs meanwhile.
        unsafe { &*self.raw() }
    }

    /// # Safety
    /// No other slice of the same buffer may be in use, and two views may share one.
    #[inline]
    pub unsafe fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes must stay in place and have no other reference. The handle keeps the backing store alive,
        // no script runs meanwhile, and the caller rules out aliases.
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
