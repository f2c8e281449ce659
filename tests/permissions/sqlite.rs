//! `node:sqlite` in restricted programs. Only those programs use SQLite in this process, since it must not be started
//! before they install their hooks.

use std::fs;

use isoproc::{Permissions, Script};

use crate::harness::{Server, handler};
use crate::site::{self, Site};

#[test]
fn every_file_that_sqlite_opens_is_checked() {
    let seed = "import { DatabaseSync } from 'node:sqlite';
        for (const name of ['home', 'data', 'outside']) {
          new DatabaseSync(new URL(`${name}/seed.db`, import.meta.url)).exec(`CREATE TABLE t AS SELECT '${name}' AS name`);
        }";
    let site = Site::new(&[
        ("seed.mjs", seed),
        ("outside/readme", ""),
        ("home/to-data", "-> ../data/seed.db"),
        ("data/to-outside", "-> ../outside"),
        ("data/to-secret", "-> ../outside/seed.db"),
        ("data/linked.db-journal", "-> ../outside/journal"),
    ]);
    assert_eq!(site::run(Script::file(site.path("seed.mjs"))), 0);
    site.run("sqlite.mjs", Permissions { write: site.paths(&["data"]), ..site.permissions() }, &[]);
    assert_eq!(fs::read_dir(site.path("outside")).unwrap().count(), 2);
}

#[test]
fn a_tenant_has_a_database_inside_the_sandbox() {
    let data = tempfile::tempdir().unwrap();
    let settings = format!("[tenants.shop.permissions]\nwrite = [{:?}]", data.path());
    let source = handler(&format!(
        "const db = new (await import('node:sqlite')).DatabaseSync({:?});
         db.exec('PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS visits (at); INSERT INTO visits VALUES (1)');
         return new Response(db.prepare('SELECT count(*) AS count FROM visits').get().count);",
        data.path().join("shop.db")
    ));
    let server = Server::start(&[
        ("isoproc.toml", &settings),
        ("shop/index.mjs", &source),
        ("other/index.mjs", &source),
    ]);
    assert_eq!(["1", "2"].map(String::from), [(); 2].map(|()| server.get("shop", "/").body));
    assert_eq!(server.get("other", "/").status, 500);
}
