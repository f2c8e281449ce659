//! Tests of parsing the settings files, and of the catalog that combines them.

use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::{Catalog, parse};
use crate::loader::Loader;
use crate::permissions::{Permissions, Permit};

#[test]
fn mistakes_name_their_line_and_what_is_allowed() {
    for (text, expected) in [
        ("\n\n[limits", "f:3: "),
        (
            "limit = 1",
            "f:1: unknown key `limit`. The keys here are server, tenants, limits, permissions, env, triggers, weight, isolates",
        ),
        ("[server]\r\n\r\nport = 1", "f:3: unknown key `port`. The keys here are memory, connections, "),
        ("[limits]\ncpu = '5'", "f:2: `cpu` must be a time"),
        ("[limits]\nwall = '0s'", "f:2: `wall` must be a time from 1ms"),
        ("[limits]\nmemory = 64", "f:2: `memory` must be a size from 8.0 MiB"),
        ("[limits]\nmemory = '1KiB'", "f:2: `memory` must be a size"),
        ("[limits]\nbackground = 'NaN%'", "f:2: `background` must be a part of one core"),
        ("[tenants.a]\nweight = -1", "f:2: `weight` must be a whole number from 1 to 1000"),
        ("[tenants.a]\ncpu = '1s'\nlimits.cpu = '2s'", "f:2: `cpu` is set here and in `limits` too"),
        ("[tenants.a]\nhosts = [\n'ok',\n'a:80']", "f:4: `hosts` must be a list of host names"),
        (
            "[tenants.a]\nhosts = ['x']\n[tenants.b]\nhosts = ['X']",
            "f:3: the host x belongs to the tenant \"a\" already",
        ),
        ("[permissions]\nread = 'a'", "f:2: `read` must be a list"),
        ("[permissions]\nconnect = ['example.com']", "f:2: "),
        ("[env]\nA = { value = 's3cret' }", "f:2: `A` must be text in quotes, { env"),
        ("tenants = 1", "f:1: `tenants` must be a table"),
        (&format!("a = {}", "[".repeat(100_000)), "f:1: "),
    ] {
        let error = parse::common("f".as_ref(), text).err().unwrap();
        assert!(error.starts_with(expected) && !error.contains("s3cret"), "{error}");
    }
}

#[test]
fn the_particular_overrides_the_general() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(directory.path().join(name), text).unwrap();
    for name in ["a", "b"] {
        fs::create_dir(directory.path().join(name)).unwrap();
        write(&format!("{name}/index.js"), "");
    }
    write(
        "isoproc.toml",
        "[limits]\ncpu = '1s'\nwall = '1s'\nstartup = '1s'\n[tenants.a]\nwall = '2s'\nlimits.startup = '2s'\nhosts = ['x.y']",
    );
    write("a.toml", "[limits]\nstartup = '3s'");
    write("b.toml", "hosts = ['x.y%2e']");
    let mut catalog = Catalog::open(directory.path().into(), None, None).unwrap();
    let limits = catalog.spec("a", None).unwrap().unwrap().settings.limits;
    assert_eq!(
        [limits.cpu, limits.wall, limits.startup, limits.wait_until],
        [1, 2, 3, 30].map(Duration::from_secs)
    );
    assert_eq!(catalog.shared().hosts.tenant("x.y").unwrap(), "a");
    assert_eq!(catalog.mistake("b").unwrap(), "b.toml: the host x.y belongs to the tenant \"a\" already");
}

#[test]
fn a_shortage_of_descriptors_says_nothing_of_the_files() {
    // The limit is the whole process's, so the test runs again in one of its own.
    if env::var_os("ALONE").is_none() {
        let mut test = Command::new(env::current_exe().unwrap());
        let output = test.arg(thread::current().name().unwrap()).env("ALONE", "").output().unwrap();
        let output = String::from_utf8_lossy(&output.stdout);
        return assert!(output.contains("ok. 1 passed"), "{output}");
    }
    let directory = tempfile::tempdir().unwrap();
    let home = directory.path().canonicalize().unwrap().join("a");
    fs::create_dir(&home).unwrap();
    fs::write(home.join("index.js"), "").unwrap();
    let mut catalog = Catalog::open(directory.path().into(), None, None).unwrap();
    let loader = Loader::default().within(Permit::new(Some(Permissions::new(home.clone()).into())));
    loader.load_require(&home.join("index.js")).unwrap();

    let usual = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: Some(0), ..usual }).unwrap();
    catalog.refresh();
    let is_stale = loader.loaded_files().iter().any(|file| file.is_stale());
    let failures = [
        loader.resolve_require("./index", Some(&home.join("b.js"))).err(),
        loader.load_require(&home.join("index.js")).err(),
    ];
    setrlimit(Resource::Nofile, usual).unwrap();
    assert_eq!((catalog.folders().len(), catalog.take_changes(), is_stale), (1, (false, Vec::new()), false));
    assert_eq!(failures.map(|error| error.unwrap().code), ["EMFILE"; 2]);
}
