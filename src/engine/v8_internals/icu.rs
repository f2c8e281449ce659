//! Finding `u_setMemoryFunctions` in the ICU that V8 uses, on either way of linking V8.

use std::ffi::{CString, c_int, c_void};

pub type SetMemoryFunctions = unsafe extern "C" fn(
    context: *const c_void,
    allocate: unsafe extern "C" fn(*const c_void, usize) -> *mut c_void,
    reallocate: unsafe extern "C" fn(*const c_void, *mut c_void, usize) -> *mut c_void,
    free: unsafe extern "C" fn(*const c_void, *mut c_void),
    status: &mut c_int,
);

// ICU's names end in its version. A static V8 contains version 77, and libnode loads whichever it was built
// with, so the reference to the first has to be weak, which stable Rust cannot say.
std::arch::global_asm!(
    ".weak u_setMemoryFunctions_77",
    ".pushsection .data.rel.ro.isoproc_static_icu, \"aw\"",
    ".balign 8",
    ".globl isoproc_static_icu",
    ".hidden isoproc_static_icu",
    "isoproc_static_icu: .quad u_setMemoryFunctions_77",
    ".popsection",
);

pub fn find_setter() -> Option<SetMemoryFunctions> {
    unsafe extern "C" {
        safe static isoproc_static_icu: Option<SetMemoryFunctions>;
    }
    let loaded = |version| {
        let name = CString::new(format!("u_setMemoryFunctions_{version}")).ok()?;
        // SAFETY: the function has had this signature in every version.
        unsafe {
            std::mem::transmute::<*mut c_void, Option<SetMemoryFunctions>>(libc::dlsym(
                libc::RTLD_DEFAULT,
                name.as_ptr(),
            ))
        }
    };
    isoproc_static_icu.or_else(|| (78..100).find_map(loaded))
}
