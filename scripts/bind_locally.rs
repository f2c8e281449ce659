//! `bind_locally LIBRARY`: makes a shared library's references to its own functions direct, as linking
//! it with `-Bsymbolic-functions` would have.
//!
//! libnode reaches 10,000 of its own functions through their names, and the dynamic loader looks each
//! one up at every start, which is a sixth of the time that a short script takes.
//! It works only on a library that binds at load time, and the libraries that libnode needs cannot be
//! dropped, since its initialisers call them.

use std::{env, fs, io};

const SHT_RELA: usize = 4;
/// `R_X86_64_64`, `R_X86_64_GLOB_DAT` and `R_X86_64_JUMP_SLOT`.
const BY_NAME: [usize; 3] = [1, 6, 7];
const R_X86_64_RELATIVE: usize = 8;
const EM_X86_64: usize = 62;
/// `STT_FUNC`, global or weak. Data may have to be shared with the executable.
const FUNCTIONS: [usize; 2] = [0x12, 0x22];

fn main() -> io::Result<()> {
    let path = env::args().nth(1).expect("the library's path is the only argument");
    let old = fs::read(&path)?;
    let number = |at: usize, size: usize| {
        old[at..at + size].iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte))
    };
    if number(0x12, 2) != EM_X86_64 {
        return Ok(());
    }

    let mut new = old.clone();
    let section = |index: usize| number(0x28, 8) + 64 * index;
    for header in (0..number(0x3c, 2)).map(section).filter(|header| number(header + 4, 4) == SHT_RELA) {
        let (start, size) = (number(header + 24, 8), number(header + 32, 8));
        let symbols = number(section(number(header + 40, 4)) + 24, 8);
        for relocation in (start..start + size).step_by(24) {
            let symbol = symbols + 24 * number(relocation + 12, 4);
            let is_own = FUNCTIONS.contains(&number(symbol + 4, 1)) && number(symbol + 6, 2) != 0;
            if is_own && BY_NAME.contains(&number(relocation + 8, 4)) {
                let address = number(symbol + 8, 8).wrapping_add(number(relocation + 16, 8));
                new[relocation + 8..][..16]
                    .copy_from_slice([R_X86_64_RELATIVE, address].map(usize::to_le_bytes).as_flattened());
            }
        }
    }

    // A new file, since the old one is a hard link into conda's cache of packages.
    let temporary = format!("{path}.new");
    fs::write(&temporary, new)?;
    fs::set_permissions(&temporary, fs::metadata(&path)?.permissions())?;
    fs::rename(temporary, path)
}
