//! `process.env`. It is a copy: `setenv` is not safe in a process with threads.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::sync::{Arc, RwLock};

use super::charged::Charged;
use super::program::Member;
use crate::engine::budget::{self, Charge};
use crate::engine::native::{Binding, Js, Result, natives};

pub const BINDING: Binding = Binding {
    name: "env",
    natives: natives! {
        "get" => get(name),
        "set" => set(name, value),
        "names" => names(),
    },
};

/// A copy shares each name and value. Whoever set a variable pays for it.
type Variables = BTreeMap<Arc<str>, Arc<Charged<String>>>;

/// Clones share their variables. [`fork`](Self::fork) makes a copy, which costs nothing until it is changed.
#[derive(Clone)]
pub struct Env(Arc<RwLock<Arc<Variables>>>);

impl Env {
    pub fn fork(&self) -> Self {
        Self(Arc::new(RwLock::new(self.variables())))
    }

    pub fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn variables(&self) -> Arc<Variables> {
        self.0.read().unwrap().clone()
    }
}

impl FromIterator<(String, String)> for Env {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Self {
        let entry = |(name, value): (String, _)| (name.into(), Arc::new(Charged(value, Charge::default())));
        Self(Arc::new(RwLock::new(Arc::new(variables.into_iter().map(entry).collect()))))
    }
}

fn get(js: &mut Js, name: String) -> Result<Option<String>> {
    Ok(Member::of(js).env().variables().get(&*name).map(|value| value.0.clone()))
}

/// No value removes the variable.
fn set(js: &mut Js, name: String, value: Option<String>) -> Result<()> {
    let member = Member::of(js);
    if name == "TZ"
        && member.is_main()
        && member.env().variables().get(&*name).map(|old| &old.0) != value.as_ref()
    {
        member.program.permit.check_process("process.env.TZ")?;
        set_time_zone(js, value.as_deref());
    }
    let charge = budget::charge(js, 192 + name.len() + value.as_ref().map_or(0, String::len));
    let env = member.env();
    let mut shared = env.0.write().unwrap();
    let variables = Arc::make_mut(&mut shared);
    match value {
        Some(value) => variables.insert(name.into(), Arc::new(Charged(value, charge))),
        None => variables.remove(&*name),
    };
    Ok(())
}

/// V8 reads the zone from the real environment. `setenv` may free the list while another thread reads
/// it, so this publishes a new list and leaks the old one.
fn set_time_zone(js: &mut Js, zone: Option<&str>) {
    unsafe extern "C" {
        static mut environ: *mut *mut c_char;
    }
    let entry = zone.and_then(|zone| CString::new(format!("TZ={zone}")).ok()).map(CString::into_raw);
    // SAFETY: `environ` is null or a list of C strings that ends in null, and so is the new one, which is never freed.
    unsafe {
        let list = AtomicPtr::from_ptr(&raw mut environ);
        // Read once, since another program may publish a shorter list meanwhile. `clearenv` leaves none.
        let old = NonNull::new(list.load(SeqCst))
            .into_iter()
            .flat_map(|old| (0..).map(move |at| old.add(at).read()));
        let old = old.take_while(|entry| !entry.is_null());
        let kept = old.filter(|&entry| !CStr::from_ptr(entry).to_bytes().starts_with(b"TZ="));
        list.store(
            kept.chain(entry).chain([std::ptr::null_mut()]).collect::<Vec<_>>().leak().as_mut_ptr(),
            SeqCst,
        );
    }
    js.date_time_configuration_change_notification(v8::TimeZoneDetection::Redetect);
}

fn names(js: &mut Js) -> Result<Vec<String>> {
    Ok(Member::of(js).env().variables().keys().map(|name| name.to_string()).collect())
}
