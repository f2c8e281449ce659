//! The files that SQLite maps for confined programs, which are the indexes of write-ahead logs.
//!
//! A program can truncate its own index with `node:fs`, and touching the lost pages raises `SIGBUS`. That must not cost
//! other programs their process, so a handler puts zeroes in their place, which SQLite takes for a damaged index.
//! Rejected: an index in private memory, which would corrupt a database that another process has open.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use super::call::SqlCall;
use super::syscalls::{fail, if_confined};
use crate::engine::budget::Charge;
use crate::sched::{self, UnstoppableMutex};

/// The length and the charge of each mapping, by its address.
static MAPPINGS: UnstoppableMutex<BTreeMap<usize, (usize, Charge)>> = UnstoppableMutex::new(BTreeMap::new());
static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// What a mapping is charged at least. A process can have only so many, and other memory takes one for this much.
const LEAST_CHARGE: usize = 128 << 10;

pub unsafe extern "C" fn map(
    hint: *mut c_void,
    length: usize,
    protection: c_int,
    flags: c_int,
    descriptor: c_int,
    offset: libc::off_t,
) -> *mut c_void {
    // SAFETY: the arguments are SQLite's own for this system call.
    let map = || unsafe { libc::mmap(hint, length, protection, flags, descriptor, offset) };
    let map_charged = |call: &SqlCall| {
        let charged = call.connection.try_charge(length.max(LEAST_CHARGE));
        let Ok(charge) = charged.map_err(|why| call.note_refusal(why)) else {
            fail(libc::ENOMEM);
            return libc::MAP_FAILED;
        };
        sched::unstoppable(|| EARLIER_ACTION.get_or_init(catch_lost_pages));
        let address = map();
        if address != libc::MAP_FAILED {
            MAPPINGS.with(|mappings| mappings.insert(address.addr(), (length, charge)));
        }
        address
    };
    if_confined(map_charged).unwrap_or_else(map)
}

pub unsafe extern "C" fn unmap(address: *mut c_void, length: usize) -> c_int {
    let _charged_until_unmapped = MAPPINGS.with(|mappings| mappings.remove(&address.addr()));
    // SAFETY: SQLite owns the mapping.
    unsafe { libc::munmap(address, length) }
}

fn catch_lost_pages() -> libc::sigaction {
    // SAFETY: an all-zero `sigaction` is valid, and the handler has the form that `SA_SIGINFO` calls for.
    unsafe {
        let [mut action, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(libc::SIGBUS, &action, &mut earlier);
        earlier
    }
}

/// No code touches a mapped file while it holds the lock of `MAPPINGS`, so this handler may take that lock.
unsafe extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`. The pages that are replaced belong to a mapping that the interrupted
    // code is using, so nothing unmaps them meanwhile.
    unsafe {
        let is_fault = (*info).si_code > 0;
        let address = (*info).si_addr().addr();
        let find = |mappings: &mut BTreeMap<usize, (usize, Charge)>| {
            let (&start, &(length, _)) = mappings.range(..=address).next_back()?;
            (address < start + length).then_some((start, length))
        };
        if is_fault && let Some((start, length)) = MAPPINGS.with(find) {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
            if libc::mmap(start as _, length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0)
                != libc::MAP_FAILED
            {
                return;
            }
        }
        // Any other fault happens again on return, and reaches the earlier handler.
        libc::sigaction(
            signal,
            &EARLIER_ACTION.get().copied().unwrap_or(std::mem::zeroed()),
            std::ptr::null_mut(),
        );
        if !is_fault {
            libc::raise(signal);
        }
    }
}
