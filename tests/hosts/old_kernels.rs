//! Kernels and container runtimes without the newer system calls. `tests/permissions` has the checks on paths.

use std::sync::Arc;

use crate::harness::{Server, handler};
use crate::{common, on_own_thread, syscalls};

#[test]
fn tenants_load_and_static_files_stay_in_their_folder() {
    let source = handler("return new Response((await import('./alias.mjs')).default, { status: 404 });");
    for restrict in [syscalls::lack_openat2, syscalls::forbid_newer_calls] {
        let directory = Arc::new(common::write_files(&[
            ("a.toml", "assets = 'public'"),
            ("a/index.mjs", &source),
            ("a/own.mjs", "export default 'no such page';"),
            ("a/public/page.txt", "page"),
        ]));
        on_own_thread(|| {
            restrict();
            let server = Server::start_in(directory.clone(), &[]);
            server.link("a/alias.mjs", "own.mjs");
            server.link("a/public/in.txt", "page.txt");
            server.link("a/public/out.txt", "../own.mjs");
            server.link("a/public/up", "..");
            let bodies =
                ["/page.txt", "/in.txt", "/out.txt", "/up/own.mjs"].map(|path| server.get("a", path).body);
            assert_eq!(bodies, ["page", "page", "no such page", "no such page"]);
        });
    }
}
