//! Runs the bootstrap in V8 and saves the heap, then compiles every other builtin.

use std::collections::BTreeMap;

use crate::bootstrap::{
    Compile, SNAPSHOTS, SnapshotContents, compile_builtin, create_realm, external_references, init_v8,
    leak_source,
};
use crate::embed::Sources;
use crate::v8_internals::startup::READ_ONLY_CHECKSUM;

/// The two snapshots, and a code cache for each module that is not in both.
pub fn create(sources: &Sources) -> ([Vec<u8>; 2], BTreeMap<String, Vec<u8>>) {
    init_v8(v8::new_default_platform(1, false));
    let source_of = |id: &str| {
        *sources.get(id).unwrap_or_else(|| panic!("js/{id}.js is listed for the snapshot, but is missing"))
    };
    let references = external_references(SNAPSHOTS.iter().flat_map(SnapshotContents::modules).map(source_of));
    let creator = v8::Isolate::snapshot_creator(Some(references.clone().into()), None);
    let base = save(creator, |_| Some(None));
    let isolate_from = |blob: &Vec<u8>| {
        let params = v8::CreateParams::default().snapshot_blob(blob.clone().into());
        v8::Isolate::new(params.external_references(references.clone().into()))
    };

    // The isolates of a process share one read-only heap, and a code cache fits only that heap. While an isolate lives
    // the heap is sealed, so all snapshots that are made meanwhile have the same one.
    let sealing = isolate_from(&base);
    let blobs = [0, 1].map(|index| {
        let references = Some(references.clone().into());
        let mut creator =
            v8::Isolate::snapshot_creator_from_existing_snapshot(base.clone().into(), references, None);
        // The read-only heap also holds a count of all the functions that were ever compiled. So each snapshot's
        // creator compiles the other snapshot's modules too, from altered sources, which V8 will not take for its own.
        let altered = |id: &str| leak_source(&format!("{}\n", source_of(id).as_str()));
        in_new_context(&mut creator, |js| create_realm(js, &SNAPSHOTS[1 - index], altered).map(drop));
        save(creator, |js| create_realm(js, &SNAPSHOTS[index], source_of).map(Some))
    });
    assert_eq!(blobs[0][READ_ONLY_CHECKSUM], blobs[1][READ_ONLY_CHECKSUM], "the read-only heaps differ");
    drop(sealing);

    let code = in_new_context(&mut isolate_from(&blobs[0]), |js| {
        let lazy = sources.iter().filter(|(id, _)| !SNAPSHOTS.iter().all(|snapshot| snapshot.has(id)));
        lazy.map(|(id, source)| {
            let code = compile_builtin(js, id, source, Compile::Eagerly)?.create_code_cache()?;
            Some((id.clone(), code.to_vec()))
        })
        .collect()
    });
    (blobs, code)
}

fn save(
    mut creator: v8::OwnedIsolate,
    realm: impl for<'s> FnOnce(&mut v8::PinScope<'s, '_>) -> Option<Option<v8::Local<'s, v8::Object>>>,
) -> Vec<u8> {
    in_new_context(&mut creator, |js| {
        let realm = realm(js)?;
        let context = js.get_current_context();
        // The default context is what `node:vm` gets, so it has only the language's own globals.
        let plain = v8::Context::new(js, v8::ContextOptions::default());
        js.set_default_context(plain);
        if let Some(realm) = realm {
            js.add_context_data(context, realm);
            js.add_context(context);
        }
        Some(())
    });
    creator.create_blob(v8::FunctionCodeHandling::Keep).expect("V8 made no snapshot").to_vec()
}

/// Runs `body` in a new context. If `body` fails, this stops the build with the exception.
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
