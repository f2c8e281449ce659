//! V8 keeps each distinct WebAssembly type for as long as the process lives, even if its module was invalid.
//! So a program pays until it ends for each distinct type section that it compiles.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use crate::engine::budget::{self, Charge};
use crate::engine::native::{Js, Result};
use crate::program::SharedState;

/// The bytes that V8 keeps for each byte of a type section. A parameter takes 4 bytes for each byte that declares
/// it, and a type with few parameters takes more.
const KEPT_PER_BYTE: usize = 16;
const PER_SECTION: usize = 128;

const HEADER_LENGTH: usize = 8;
const CUSTOM_SECTION: u8 = 0;
const TYPE_SECTION: u8 = 1;

#[derive(Default)]
pub struct WasmTypes {
    hasher: RandomState,
    paid: Mutex<HashMap<u64, Charge>>,
}

impl WasmTypes {
    pub fn pay_for(&self, js: &mut Js, module: &[u8]) -> Result<()> {
        let Some(section) = type_section(module) else { return Ok(()) };
        let digest = self.hasher.hash_one(section);
        let price = PER_SECTION + section.len() * KEPT_PER_BYTE;
        // Charging may collect garbage, so it is not done under the lock.
        let is_paid = self.paid.lock().unwrap().contains_key(&digest);
        if !is_paid {
            let charge = budget::try_charge(js, price)?;
            self.paid.lock().unwrap().insert(digest, charge);
        }
        Ok(())
    }
}

/// Finds a module's type section. Only custom sections can come before the type section.
fn type_section(module: &[u8]) -> Option<&[u8]> {
    let mut rest = module.get(HEADER_LENGTH..)?;
    loop {
        let (&id, tail) = rest.split_first()?;
        // The length is in LEB128.
        let (digits, tail) = tail.split_at(1 + tail.iter().take(5).position(|byte| byte & 0x80 == 0)?);
        let length = digits.iter().rfold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
        let (body, tail) = tail.split_at_checked(length)?;
        match id {
            CUSTOM_SECTION => rest = tail,
            _ => return (id == TYPE_SECTION).then_some(body),
        }
    }
}

impl SharedState for WasmTypes {}
