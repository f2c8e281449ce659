//! What a server's tests cannot reach without waiting: expiry, the sweep, and the settings that a power cut needs.

use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use futures_lite::future::block_on;
use tempfile::TempDir;

use super::SqliteStore;
use super::database::Database;
use super::statements::Statements;
use super::{entries, sweep};
use crate::store::{
    CpuCounter, KvCaller, KvEntry, KvQuotas, KvRead, KvWrite, MAX_VALUE_BYTES, SMALL_READ_BYTES, Store,
    StoreError, StoreFuture,
};

const PAST: Option<i64> = Some(1);

fn caller(tenant: &str, keys: u64) -> KvCaller {
    KvCaller {
        tenant: tenant.into(),
        owner: None,
        quotas: KvQuotas { keys, ..KvQuotas::default() },
        cpu: None,
    }
}

fn put(
    store: &SqliteStore,
    caller: KvCaller,
    key: &str,
    size: usize,
    expiration: Option<i64>,
) -> StoreFuture<()> {
    let entry = KvEntry { key: key.into(), value: vec![7; size], metadata: None, expiration };
    store.kv_write(caller, "space".into(), KvWrite::Put(entry))
}

fn keys_found(store: &SqliteStore, tenant: &str, read: KvRead) -> Vec<String> {
    let entries = block_on(store.kv_read(caller(tenant, 0), "space".into(), read, SMALL_READ_BYTES));
    entries.unwrap().into_iter().map(|entry| entry.key).collect()
}

#[test]
fn an_expired_key_is_not_found_and_makes_way_for_a_new_one() {
    let folder = TempDir::new().unwrap();
    let store = SqliteStore::new(folder.path(), || {});
    block_on(put(&store, caller("a", 2), "kept", 1, Some(i64::MAX))).unwrap();
    block_on(put(&store, caller("a", 2), "expired", 1, PAST)).unwrap();
    let list = KvRead::List { prefix: String::new(), after: String::new(), limit: 1 };
    assert_eq!(keys_found(&store, "a", list), ["kept"]);
    assert_eq!(keys_found(&store, "a", KvRead::Get(vec!["expired".into(), "kept".into()])), ["kept"]);

    block_on(put(&store, caller("a", 2), "second", 1, None)).unwrap();
    let refusal = block_on(put(&store, caller("a", 2), "third", 1, None));
    assert_eq!(refusal, Err(StoreError::OverQuota { setting: "kv_keys".into(), most: "2 keys".into() }));
    let [record] = &block_on(store.kv_records()).unwrap()[..] else { panic!("one tenant has keys") };
    assert_eq!((record.keys, record.bytes), (2, 12));
}

#[test]
fn the_sweep_gives_back_the_space_of_expired_keys_and_deleted_tenants() {
    let folder = TempDir::new().unwrap();
    let store = SqliteStore::new(folder.path(), || {});
    let small = (0..1500).map(|number| put(&store, caller("expiring", 2000), &number.to_string(), 1, PAST));
    let large = ["a", "b"].map(|key| put(&store, caller("deleted", 2), key, 20 << 20, None));
    let last = [put(&store, caller("kept", 1), "key", 1, None), store.kv_delete_all("deleted")];
    small.chain(large).chain(last).collect::<Vec<_>>().into_iter().try_for_each(block_on).unwrap();
    block_on(store.close()).unwrap();

    let connection = Database::in_folder(folder.path()).connect().unwrap();
    let mut statements = Statements::new(&connection);
    while statements.transaction("BEGIN IMMEDIATE", |statements| sweep::step(statements, false)).unwrap() {}
    let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(number("SELECT count(*) FROM kv_entries"), 1);
    assert_eq!(number("SELECT count(*) FROM kv_tenants WHERE name IS NULL"), 0);
    assert!(number("PRAGMA page_count") < 4200);
}

#[test]
fn a_read_does_not_wait_for_a_write_and_a_write_is_answered_only_after_its_commit() {
    let folder = TempDir::new().unwrap();
    let store = SqliteStore::new(folder.path(), || {});
    block_on(put(&store, caller("a", 2), "first", 1, None)).unwrap();
    let other = Database::in_folder(folder.path()).connect().unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut blocked = put(&store, caller("a", 2), "second", 1, None);
    let both = || KvRead::Get(vec!["first".into(), "second".into()]);
    assert_eq!(keys_found(&store, "a", both()), ["first"]);
    assert_eq!(block_on(futures_lite::future::poll_once(&mut blocked)), None);
    other.execute_batch("COMMIT").unwrap();
    block_on(blocked).unwrap();
    assert_eq!(keys_found(&store, "a", both()), ["first", "second"]);
}

#[test]
fn every_commit_is_synced() {
    const FULL: i64 = 2;
    let folder = TempDir::new().unwrap();
    let connection = Database::in_folder(folder.path()).connect().unwrap();
    let sql = "SELECT synchronous, journal_mode FROM pragma_synchronous, pragma_journal_mode";
    assert_eq!(connection.query_row(sql, [], |row| row.try_into()), Ok((FULL, String::from("wal"))));
}

/// A store in which the tenant `a` has 5,000 expired keys, and a connection whose write lock keeps the sweep from them.
fn with_expired_keys(folder: &TempDir) -> (SqliteStore, rusqlite::Connection) {
    let store = SqliteStore::new(folder.path(), || {});
    block_on(put(&store, caller("a", 1), "kept", 1, None)).unwrap();
    let connection = Database::in_folder(folder.path()).connect().unwrap();
    let fill = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5000)
        INSERT INTO kv_entries SELECT 1, 'space', CAST(CAST(n AS TEXT) AS BLOB), 1, 1, NULL, x'' FROM numbers;
        BEGIN IMMEDIATE";
    connection.execute_batch(fill).unwrap();
    (store, connection)
}

#[test]
fn a_put_removes_one_step_of_expired_keys_in_a_turn_and_none_for_a_value_that_is_too_large() {
    let folder = TempDir::new().unwrap();
    let (_store, connection) = with_expired_keys(&folder);
    let mut statements = Statements::new(&connection);
    let keys =
        || connection.query_row("SELECT keys FROM kv_tenants", [], |row| row.get::<_, i64>(0)).unwrap();
    let before = keys();
    let entry = KvEntry { key: "new".into(), value: vec![7], ..KvEntry::default() };
    let mut caller = caller("a", 2);
    assert_eq!(entries::put(&mut statements, &caller, "space", &entry), Ok(Poll::Pending));
    caller.quotas.value = 0;
    assert!(entries::put(&mut statements, &caller, "space", &entry).is_err());
    assert_eq!(before - keys(), 1000);
}

#[test]
fn later_writes_wait_for_a_put_that_takes_several_turns() {
    let folder = TempDir::new().unwrap();
    let (store, other) = with_expired_keys(&folder);
    let writes = [
        put(&store, caller("b", 1), "first", 1, None),
        put(&store, caller("a", 2), "new", 1, None),
        store.kv_write(caller("a", 2), "space".into(), KvWrite::Delete("new".into())),
    ];
    drop(other);
    writes.into_iter().try_for_each(block_on).unwrap();
    assert_eq!(keys_found(&store, "a", KvRead::Get(vec!["new".into(), "kept".into()])), ["kept"]);
}

#[test]
fn a_list_that_passes_over_many_expired_keys_is_no_small_read() {
    let folder = TempDir::new().unwrap();
    let (store, _lock) = with_expired_keys(&folder);
    let list = KvRead::List { prefix: String::new(), after: String::new(), limit: 1 };
    let read = |max_bytes| block_on(store.kv_read(caller("a", 0), "space".into(), list.clone(), max_bytes));
    assert_eq!(read(SMALL_READ_BYTES), Err(StoreError::AnswerTooLarge));
    assert_eq!(read(MAX_VALUE_BYTES).unwrap()[0].key, "kept");
}

#[test]
fn a_read_that_is_too_large_reads_no_value_and_one_that_nobody_awaits_is_not_run() {
    let folder = TempDir::new().unwrap();
    let store = SqliteStore::new(folder.path(), || {});
    for (key, size) in [("x", 24 << 20), ("y", 2 << 20)] {
        block_on(put(&store, caller("a", 2), key, size, None)).unwrap();
    }
    let get = |keys: &[&str]| {
        let cpu = CpuCounter::default();
        let caller = KvCaller { cpu: Some(cpu.clone()), ..caller("a", 0) };
        let read = KvRead::Get(keys.iter().map(|&key| key.into()).collect());
        (store.kv_read(caller, "space".into(), read, MAX_VALUE_BYTES), cpu)
    };
    let ahead: Vec<_> = (0..8).map(|_| get(&["x"])).collect();
    let (_, abandoned_cpu) = get(&["x"]);
    let (too_large, refused_cpu) = get(&["x", "y"]);
    assert_eq!(block_on(too_large), Err(StoreError::AnswerTooLarge));
    assert_eq!(abandoned_cpu.load(Relaxed), 0);
    assert!(refused_cpu.load(Relaxed) < ahead[1].1.load(Relaxed) / 4);
}
