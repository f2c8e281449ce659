//! What an addon can ask about the runtime, and the data that it keeps for each isolate.

use std::ffi::c_char;

use super::super::library::NEWEST_VERSION;
use super::prelude::*;

#[unsafe(no_mangle)]
extern "C" fn napi_get_version(env: EnvArg, result: Out<u32>) -> NapiStatus {
    env.plain(|_| result.set(NEWEST_VERSION.cast_unsigned()))
}

/// `napi_node_version`.
#[repr(C)]
struct NodeVersion([u32; 3], *const c_char);

#[unsafe(no_mangle)]
extern "C" fn napi_get_node_version(env: EnvArg, result: Out<*const NodeVersion>) -> NapiStatus {
    /// The same as `process.versions.node`.
    const VERSION: &NodeVersion = &NodeVersion([26, 10, 0], c"node".as_ptr());
    env.plain(|_| result.set(std::ptr::from_ref(VERSION)))
}

#[unsafe(no_mangle)]
extern "C" fn node_api_get_module_file_name(env: EnvArg, result: Out<*const c_char>) -> NapiStatus {
    env.plain(|env| result.set(env.url.as_ptr()))
}

/// There is no libuv loop. This throws nothing, since napi-rs asks only to learn which runtime it is in.
#[unsafe(no_mangle)]
extern "C" fn napi_get_uv_event_loop(env: EnvArg, _result: Out<Opaque>) -> NapiStatus {
    env.plain(|_| Err(NapiStatus::GenericFailure))
}

#[unsafe(no_mangle)]
extern "C" fn napi_adjust_external_memory(env: EnvArg, change: i64, result: Out<i64>) -> NapiStatus {
    env.scoped(|_, js| result.set(js.adjust_amount_of_external_allocated_memory(change)))
}

#[unsafe(no_mangle)]
extern "C" fn napi_set_instance_data(
    env: EnvArg,
    data: Opaque,
    finalize: Option<NapiFinalize>,
    hint: Opaque,
) -> NapiStatus {
    env.plain(|env| {
        env.instance_data.set(Some(Finalizer::new(env, finalize, data, hint)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_get_instance_data(env: EnvArg, result: Out<Opaque>) -> NapiStatus {
    env.plain(|env| result.set(env.instance_data.get().map_or(Opaque::NULL, |kept| kept.data)))
}
