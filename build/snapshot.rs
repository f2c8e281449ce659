//! Runs the bootstrap in V8 and saves the heap, then compiles every other builtin.

use std::collections::BTreeMap;

use crate::bootstrap::{Compile, SNAPSHOT, compile_builtin, create_realm, external_references, init_v8};
use crate::embed::Sources;

/// The snapshot, and a code cache for each module that is not in it.
pub fn create(sources: &Sources) -> (Vec<u8>, BTreeMap<String, Vec<u8>>) {
    init_v8(v8::new_default_platform(1, false));
    let source_of = |id: &str| {
        *sources.get(id).unwrap_or_else(|| panic!("js/{id}.js is listed for the snapshot, but is missing"))
    };
    let references = external_references(SNAPSHOT.iter().map(|id| source_of(id)));

    let mut creator = v8::Isolate::snapshot_creator(Some(references.clone().into()), None);
    in_new_context(&mut creator, |js| {
        let (realm, context) = (create_realm(js, source_of)?, js.get_current_context());
        js.add_context_data(context, realm);
        js.set_default_context(context);
        Some(())
    });
    let blob = creator.create_blob(v8::FunctionCodeHandling::Keep).expect("V8 made no snapshot").to_vec();

    // A code cache fits only isolates from the same snapshot as the one that made it.
    let params =
        v8::CreateParams::default().snapshot_blob(blob.clone().into()).external_references(references.into());
    let code = in_new_context(&mut v8::Isolate::new(params), |js| {
        let lazy = sources.iter().filter(|(id, _)| !SNAPSHOT.contains(&id.as_str()));
        lazy.map(|(id, source)| {
            let code = compile_builtin(js, id, source, Compile::Eagerly)?.create_code_cache()?;
            Some((id.clone(), code.to_vec()))
        })
        .collect()
    });
    (blob, code)
}

/// Stops the build with the exception if `body` fails.
fn in_new_context<T>(isolate: &mut v8::OwnedIsolate, body: impl FnOnce(&mut v8::PinScope) -> Option<T>) -> T {
    v8::scope!(let scope, isolate);
    let context = v8::Context::new(scope, v8::ContextOptions::default());
    let js = &mut v8::ContextScope::new(scope, context);
    v8::tc_scope!(let js, js);
    body(js).unwrap_or_else(|| {
        let message = js.message().expect("V8 failed without an exception");
        let [file, stack] = [message.get_script_resource_name(js), js.stack_trace()]
            .map(|value| value.map(|value| value.to_rust_string_lossy(js)).unwrap_or_default());
        panic!("{file}:{}: {stack}", message.get_line_number(js).unwrap_or_default())
    })
}
