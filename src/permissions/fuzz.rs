//! Fuzzes the parsing of endpoints, and compares the resolution of random paths through links with the kernel's.

use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::sync::Arc;

use super::{Endpoints, Permissions, Permit, grants};
use crate::fuzz::{self, Corpus, Rng};

#[test]
fn endpoints() {
    const TEXTS: Corpus = Corpus {
        samples: &[
            "public:443",
            "10.1.0.0/16:443",
            "127.0.0.1",
            "[::1]:80",
            "fd00::/8:1",
            "::ffff:0:0/95",
            "::/0",
        ],
        words: ": :: . / /0 /32 /128 [ ] % + ffff: 1.2.3.4 public",
    };
    fuzz::run(
        1000,
        |rng| TEXTS.text(rng),
        |text| match text.parse::<Endpoints>() {
            Ok(endpoints) => assert_eq!(endpoints.to_string().parse::<Endpoints>().unwrap(), endpoints),
            Err(error) => assert!(error.to_string().contains(text)),
        },
    );
}

#[test]
fn paths() {
    let folder = tempfile::tempdir().unwrap();
    // Deep enough that no path leaves the folder.
    let root = folder.path().canonicalize().unwrap().join("deep/".repeat(24));
    let home = root.join("home");
    for directory in [home.join("a"), root.join("outside")] {
        fs::create_dir_all(&directory).unwrap();
        fs::write(directory.join("file"), "").unwrap();
    }
    let links = [("in", "a"), ("out", "../outside"), ("a/up", ".."), ("loop", "loop"), ("back", "../home/a")];
    for (name, target) in links {
        symlink(target, home.join(name)).unwrap();
    }
    let permit = Permit::new(Some(Arc::new(Permissions::new(home.clone()))));

    let steps = Corpus { samples: &[], words: "a a in out up loop back file home outside gone . .. ..//" };
    let generate = |rng: &mut Rng| (0..rng.u8(1..7)).map(|_| steps.word(rng)).collect::<Vec<_>>().join("/");
    fuzz::run(1000, generate, |path| {
        let path = home.join(path);
        let real = path.canonicalize().ok();
        assert!(real.as_ref().is_none_or(|real| grants::follow(&path, false).real == *real));
        if let Ok((file, _)) = permit.open(&path, libc::O_RDONLY, 0) {
            let opened = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap();
            assert!(opened.starts_with(&home) && Some(&opened) == real.as_ref(), "{opened:?}");
        }
    });
}
