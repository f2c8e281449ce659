//! Saving to a program's code cache. A handler's cache is the server's, which decides when code is
//! saved, and does not tell where.

use std::path::PathBuf;

use crate::engine::native::{Js, Result};
use crate::engine::saved_code;
use crate::program::IsolateInfo;
use crate::sched;

pub fn code_cache_folder(js: &mut Js) -> Result<Option<PathBuf>> {
    let startup = &IsolateInfo::of(js).program.startup;
    Ok(startup.code_cache.as_ref().filter(|_| !startup.is_handler).map(|cache| cache.folder.path().into()))
}

/// Saves the isolate's code. Its CPU time says how much the code has been used.
pub fn save_code(js: &mut Js) -> Result<()> {
    if !IsolateInfo::of(js).program.startup.is_handler {
        save_used_code(js, sched::cpu_clock().as_millis() as u64);
    }
    Ok(())
}

/// Saves the isolate's code, if the program has a cache. `uses` says how much the code has been used.
pub fn save_used_code(js: &mut Js, uses: u64) {
    if let Some(cache) = &IsolateInfo::of(js).program.startup.code_cache {
        saved_code::save(js, cache, uses);
    }
}
