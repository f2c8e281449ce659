//! Reads an addon's file before it is loaded, to say in plain words why it cannot work here.

use std::env::consts::ARCH;
use std::ffi::c_void;
use std::mem::MaybeUninit;

use elf::ElfBytes;
use elf::abi::{DT_NEEDED, EM_386, EM_AARCH64, EM_ARM, EM_X86_64, PT_LOAD, STB_WEAK};
use elf::endian::AnyEndian;
use libloading::os::unix::Library;

const MACHINES: [(u16, &str); 4] =
    [(EM_X86_64, "x86_64"), (EM_AARCH64, "aarch64"), (EM_386, "x86"), (EM_ARM, "arm")];

/// How the names of the APIs that only Node can provide begin. The process may have these functions, from libnode, but
/// they would crash without Node's environment.
const FOREIGN_APIS: [(&str, &[&str]); 3] = [
    ("V8's own API", &["_ZN2v8", "_ZNK2v8"]),
    ("Node's C++ API", &["_ZN4node", "_ZNK4node", "node_module_register"]),
    ("libuv", &["uv_"]),
];

/// Why the addon cannot be loaded, if its file shows that.
pub fn refusal(file: &[u8]) -> Option<String> {
    let other_platform = |platform: &str| format!("it was built for {platform}, and this is Linux on {ARCH}");
    match file {
        [b'M', b'Z', ..] => return Some(other_platform("Windows")),
        [0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => return Some(other_platform("macOS")),
        _ => {}
    }
    let Ok(elf) = ElfBytes::<AnyEndian>::minimal_parse(file) else {
        return Some("it is not a shared library, or is cut short".into());
    };
    let machine = MACHINES.iter().find(|(code, _)| *code == elf.ehdr.e_machine).map(|(_, name)| *name);
    if machine != Some(ARCH) {
        return Some(other_platform(machine.unwrap_or("another processor")));
    }
    // The dynamic loader would map what is missing, and the first use of it would end the process.
    if elf.segments()?.iter().any(|segment| segment.p_type == PT_LOAD && elf.segment_data(&segment).is_err())
    {
        return Some("it is cut short".into());
    }

    let (symbols, names) = elf.dynamic_symbol_table().ok()??;
    let name_at = |offset: u64| names.get(offset as usize).unwrap_or_default();
    let is_musl = |name: &str| name.starts_with("libc.musl") || name == "libc.so";
    let needs_musl =
        elf.dynamic().ok()??.iter().any(|it| it.d_tag == DT_NEEDED && is_musl(name_at(it.d_val())));
    if needs_musl && cfg!(target_env = "gnu") {
        return Some("it was built for musl, and this is Linux with glibc".into());
    }
    let imports = symbols.iter().filter(|symbol| symbol.is_undefined() && symbol.st_bind() != STB_WEAK);
    let imports: Vec<_> = imports.map(|symbol| name_at(symbol.st_name.into())).collect();
    // An addon's calls are bound lazily, so one to a function that we lack would end the process when it is made.
    let is_node_api = |name: &&&str| name.starts_with("napi_") || name.starts_with("node_api_");
    if let Some(missing) = imports.iter().filter(is_node_api).find(|name| !is_ours(name)) {
        return Some(format!("it uses {missing}, which this executable does not export"));
    }
    FOREIGN_APIS.iter().find_map(|(api, prefixes)| {
        let used = imports.iter().find(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))?;
        Some(format!("it uses {api} ({used}), and isoproc runs only addons that keep to Node-API"))
    })
}

/// Whether an addon would be bound to a function of ours by this name. libnode has functions of the same names, and an
/// embedder's executable has its own flags for the linker.
pub fn is_ours(name: &str) -> bool {
    let file_of = |address: *const c_void| {
        let mut info = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` takes any address, and fills in the record if it returns other than zero.
        unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init().dli_fbase) }
    };
    // SAFETY: the symbol is never called.
    let found = unsafe { Library::this().get::<*const c_void>(name).map(|symbol| *symbol) };
    found.is_ok_and(|found| file_of(found) == file_of(is_ours as *const c_void))
}
