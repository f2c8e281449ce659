//! `process.env`, which is a copy of the real environment because `setenv` is not safe in a process with threads.

use std::ffi::{CStr, CString, c_char};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use crate::engine::budget;
use crate::engine::native::{Binding, Js, Result, natives};
use crate::program::Charged;
use crate::program::IsolateInfo;

pub const BINDING: Binding = Binding {
    name: "env",
    natives: natives! {
        "get" => get(name),
        "set" => set(name, value),
        "names" => names(),
    },
};

fn get(js: &mut Js, name: String) -> Result<Option<String>> {
    Ok(IsolateInfo::of(js).env().variables().get(&*name).map(|value| value.0.clone()))
}

/// Sets a variable, or removes the variable if `value` is `None`.
fn set(js: &mut Js, name: String, value: Option<String>) -> Result<()> {
    let info = IsolateInfo::of(js);
    if name == "TZ"
        && info.is_main()
        && info.env().variables().get(&*name).map(|old| &old.0) != value.as_ref()
    {
        info.program.permit.check_process("process.env.TZ")?;
        super::nested::check_own_process(js, "process.env.TZ")?;
        set_time_zone(js, value.as_deref());
    }
    let charge = budget::charge(js, 192 + name.len() + value.as_ref().map_or(0, String::len));
    info.env().set(name, value.map(|value| Charged(value, charge)));
    Ok(())
}

/// Sets `TZ` in the real environment, from which V8 reads the time zone. `setenv` may free the list of variables
/// while another thread reads it, so this function publishes a new list and leaks the old one.
fn set_time_zone(js: &mut Js, zone: Option<&str>) {
    unsafe extern "C" {
        static mut environ: *mut *mut c_char;
    }
    let entry = zone.and_then(|zone| CString::new(format!("TZ={zone}")).ok()).map(CString::into_raw);
    // SAFETY: `environ` is null or a list of C strings that ends in null, and so is the new one, which is never freed.
    unsafe {
        let list = AtomicPtr::from_ptr(&raw mut environ);
        // Load `environ` only once, since another program may publish a shorter list meanwhile. After `clearenv`,
        // the pointer is null.
        let old = NonNull::new(list.load(SeqCst))
            .into_iter()
            .flat_map(|old| (0..).map(move |at| old.add(at).read()));
        let old = old.take_while(|entry| !entry.is_null());
        let kept = old.filter(|&entry| !CStr::from_ptr(entry).to_bytes().starts_with(b"TZ="));
        let new: Vec<_> = kept.chain(entry).chain([std::ptr::null_mut()]).collect();
        list.store(new.leak().as_mut_ptr(), SeqCst);
    }
    js.date_time_configuration_change_notification(v8::TimeZoneDetection::Redetect);
}

fn names(js: &mut Js) -> Result<Vec<String>> {
    Ok(IsolateInfo::of(js).env().variables().keys().map(|name| name.to_string()).collect())
}
