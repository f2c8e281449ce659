use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::*;
use crate::loader::Format;

const LIMIT: u64 = 1 << 20;

fn cache_in(folder: &TempDir, owner: &str) -> CodeCache {
    CodeCache { folder: CodeFolder::new(folder.path().join("é code"), LIMIT).into(), owner: owner.into() }
}

fn source(seed: impl ToString, format: Format) -> ModuleSource {
    ModuleSource { is_from_file: true, ..ModuleSource::text(&seed.to_string().repeat(SMALLEST_TEXT), format) }
}

fn entry_for(cache: &CodeCache, seed: impl ToString) -> CodeEntry {
    cache.entry(&source(seed, Format::Module), "v8").unwrap()
}

fn store(entry: &mut CodeEntry, uses: u64, code: &[u8]) {
    if let Some(draft) = entry.draft(uses).unwrap() {
        entry.write(draft, code).unwrap();
    }
}

fn path_of(folder: &TempDir, entry: &CodeEntry) -> PathBuf {
    folder.path().join(format!("é code/{}.code", entry.key.to_hex()))
}

#[test]
fn code_is_found_only_for_the_same_text_format_compiler_and_owner() {
    let folder = TempDir::new().unwrap();
    store(&mut entry_for(&cache_in(&folder, "a"), 1), 0, b"code");
    let find = |owner, seed, format, compiler| {
        cache_in(&folder, owner).entry(&source(seed, format), compiler)?.read()
    };
    assert_eq!(find("a", 1, Format::Module, "v8").unwrap(), b"code");
    assert_eq!(find("b", 1, Format::Module, "v8"), None);
    assert_eq!(find("a", 2, Format::Module, "v8"), None);
    assert_eq!(find("a", 1, Format::Ambiguous, "v8"), None);
    assert_eq!(find("a", 1, Format::Module, "v9"), None);
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let folder = TempDir::new().unwrap();
    let cache = cache_in(&folder, "a");
    let mut other = entry_for(&cache, 2);
    store(&mut other, ENOUGH_USES, b"other");
    let path = path_of(&folder, &entry_for(&cache, 1));
    store(&mut entry_for(&cache, 1), ENOUGH_USES, b"code");
    let whole = fs::read(&path).unwrap();

    let cut = (0..whole.len()).map(|length| whole[..length].to_vec());
    let flipped = (0..whole.len()).map(|index| {
        let mut bytes = whole.clone();
        bytes[index] ^= 1;
        bytes
    });
    for damaged in cut.chain(flipped).chain([fs::read(path_of(&folder, &other)).unwrap()]) {
        fs::write(&path, damaged).unwrap();
        let mut entry = entry_for(&cache, 1);
        assert_eq!(entry.read(), None);
        store(&mut entry, 0, b"new");
        assert_eq!(entry.read().unwrap(), b"new");
    }
}

#[test]
fn a_file_that_someone_else_may_have_written_is_a_miss() {
    let folder = TempDir::new().unwrap();
    let mut entry = entry_for(&cache_in(&folder, "a"), 1);
    let path = path_of(&folder, &entry);
    store(&mut entry, 0, b"code");
    assert_eq!(fs::metadata(path.parent().unwrap()).unwrap().permissions().mode() & 0o777, 0o700);
    for (mode, is_believed) in [(0o620, false), (0o602, false), (0o644, true)] {
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        assert_eq!(entry.read().is_some(), is_believed, "{mode:o}");
    }
    let elsewhere = folder.path().join("elsewhere");
    fs::rename(&path, &elsewhere).unwrap();
    std::os::unix::fs::symlink(&elsewhere, &path).unwrap();
    assert_eq!(entry.read(), None);

    fs::rename(&elsewhere, &path).unwrap();
    // Only root can give a file away.
    if std::os::unix::fs::chown(&path, Some(12345), None).is_ok() {
        assert_eq!(entry.read(), None);
    }
}

#[test]
fn an_entry_is_replaced_only_by_code_that_was_used_far_more() {
    let folder = TempDir::new().unwrap();
    let cache = cache_in(&folder, "a");
    for (uses, offered, expected) in [
        (0, "1", "1"),
        (0, "22", "1"),
        (1, "22", "22"),
        (8, "333", "22"),
        (9, "333", "333"),
        // Less code is never better, but its uses count.
        (100, "4", "333"),
        (800, "4444", "333"),
        (801, "4444", "4444"),
        (u64::MAX, "55555", "4444"),
    ] {
        // A new value stands for another process, which knows nothing of the earlier writes.
        let mut entry = entry_for(&cache, 1);
        store(&mut entry, uses, offered.as_bytes());
        assert_eq!(entry.read().unwrap(), expected.as_bytes(), "{uses}");
    }
}

#[test]
fn the_folder_keeps_to_its_limit_by_dropping_what_was_used_longest_ago() {
    let folder = TempDir::new().unwrap();
    let cache = cache_in(&folder, "a");
    let code = vec![0; 100 << 10];
    let mut favourite = entry_for(&cache, "favourite");
    store(&mut favourite, 0, &code);
    let foreign = path_of(&folder, &favourite).with_file_name("notes.txt");
    let backdate = |path: PathBuf, days: u64| {
        File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 86400)).unwrap()
    };
    fs::write(&foreign, "").unwrap();
    backdate(foreign.clone(), 999);
    for number in 0..40 {
        backdate(path_of(&folder, &favourite), 999);
        assert!(favourite.read().is_some());
        let mut entry = entry_for(&cache, number);
        store(&mut entry, 0, &code);
        backdate(path_of(&folder, &entry), 100 - number);
        let sizes = fs::read_dir(foreign.parent().unwrap())
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len());
        assert!(sizes.sum::<u64>() <= LIMIT);
    }
    assert!(foreign.exists() && entry_for(&cache, 39).exists() && !entry_for(&cache, 0).exists());

    let mut huge = entry_for(&cache, "huge");
    store(&mut huge, 0, &vec![0; LIMIT as usize / 2]);
    assert!(!huge.exists() && !huge.may_be_due(1));
}

#[test]
fn a_folder_that_cannot_be_written_gives_no_draft() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("é code"), "").unwrap();
    let mut entry = entry_for(&cache_in(&folder, "a"), 1);
    assert_eq!(entry.read(), None);
    assert!(entry.draft(0).is_err());
}
