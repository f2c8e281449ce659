//! V8's sampling heap profiler, which the `v8` crate does not bind. The types mirror those of `v8-profiler.h`.

use std::ffi::{c_int, c_uint, c_void};

use super::isolate::address;
use crate::engine::native::Js;

unsafe extern "C" {
    #[link_name = "_ZN2v87Isolate15GetHeapProfilerEv"]
    fn heap_profiler(isolate: *mut c_void) -> *mut c_void;
    #[link_name = "_ZN2v812HeapProfiler25StartSamplingHeapProfilerEmiNS0_13SamplingFlagsE"]
    fn start_sampling(profiler: *mut c_void, interval: u64, depth: c_int, flags: c_uint) -> bool;
    #[link_name = "_ZN2v812HeapProfiler24StopSamplingHeapProfilerEv"]
    fn stop_sampling(profiler: *mut c_void);
    #[link_name = "_ZN2v812HeapProfiler20GetAllocationProfileEv"]
    fn allocation_profile(profiler: *mut c_void) -> *mut AllocationProfile;
}

/// A function on a call path, with the bytes that it has allocated itself.
pub struct AllocationSite<'s> {
    pub id: u32,
    pub name: v8::Local<'s, v8::String>,
    pub url: v8::Local<'s, v8::String>,
    pub script_id: i32,
    pub line: i32,
    pub column: i32,
    pub size: usize,
    pub children: Vec<Self>,
}

/// Samples one allocation in about every `interval` bytes, with `depth` frames. `flags` are V8's `SamplingFlags`.
/// Returns false if the isolate is being sampled already.
pub fn start(isolate: &mut v8::Isolate, interval: u64, depth: u8, flags: u8) -> bool {
    // SAFETY: the declarations must match V8's, which the mangled names state. V8 aborts for an interval of zero.
    unsafe { start_sampling(heap_profiler(address(isolate)), interval.max(1), depth.into(), flags.into()) }
}

/// Ends the sampling, and returns the root of the call paths. Returns `None` if there was no sampling.
///
/// The list of single samples is not read, since libnode's V8 lays a sample out differently from the crate's.
pub fn stop<'s>(js: &mut Js<'s, '_>) -> Option<AllocationSite<'s>> {
    // SAFETY: the declarations must match V8's, as above. The profile is ours to delete, and is read before that. Its
    // strings are handles in the scope of `js`.
    unsafe {
        let profiler = heap_profiler(address(js));
        let profile = allocation_profile(profiler);
        let methods = &*profile.as_ref()?.methods;
        let root = copy_site(&*(methods.root_node)(profile).cast());
        (methods.delete)(profile);
        stop_sampling(profiler);
        Some(root)
    }
}

/// # Safety
/// `node` must be part of a live profile, which was made in a handle scope that lasts for `'s`.
unsafe fn copy_site<'s>(node: &ProfileNode<'s>) -> AllocationSite<'s> {
    // SAFETY: a node's vectors, and the nodes that they point to, live as long as the profile.
    unsafe {
        AllocationSite {
            id: node.node_id,
            name: node.name,
            url: node.script_name,
            script_id: node.script_id,
            line: node.line,
            column: node.column,
            size: node.allocations.items().iter().map(|it| it.size * it.count as usize).sum(),
            children: node.children.items().iter().map(|&child| copy_site(&*child)).collect(),
        }
    }
}

#[repr(C)]
struct AllocationProfile {
    methods: *const AllocationProfileMethods,
}

#[repr(C)]
struct AllocationProfileMethods {
    root_node: unsafe extern "C" fn(*mut AllocationProfile) -> *const c_void,
    _samples: usize,
    _destroy: usize,
    delete: unsafe extern "C" fn(*mut AllocationProfile),
}

#[repr(C)]
struct ProfileNode<'s> {
    name: v8::Local<'s, v8::String>,
    script_name: v8::Local<'s, v8::String>,
    script_id: c_int,
    _start_position: c_int,
    line: c_int,
    column: c_int,
    node_id: u32,
    children: CppVector<*const Self>,
    allocations: CppVector<ProfileAllocation>,
}

#[repr(C)]
struct ProfileAllocation {
    size: usize,
    count: c_uint,
}

/// A `std::vector`, as both libstdc++ and libc++ lay it out.
#[repr(C)]
struct CppVector<T> {
    begin: *const T,
    end: *const T,
    _end_of_storage: *const T,
}

impl<T> CppVector<T> {
    /// # Safety
    /// `self` must be a live vector whose items have the layout of `T`.
    unsafe fn items(&self) -> &[T] {
        match self.end.addr().saturating_sub(self.begin.addr()) / size_of::<T>() {
            0 => &[],
            // SAFETY: a vector's items lie between its first two pointers.
            count => unsafe { std::slice::from_raw_parts(self.begin, count) },
        }
    }
}
