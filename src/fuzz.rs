//! Runs a property on random inputs. The targets are the `fuzz` modules beside what they test.
//!
//! Each input comes from one seed alone, so a failure is replayed by starting from its seed. As an ordinary
//! test, a target tries a fixed range of seeds; `make fuzz` sets the variables that are read here.
//! `tests/js/fuzz/` does the same for what is reached from JavaScript.

use std::fmt::Debug;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, process, thread};

pub use fastrand::Rng;

/// Only a hang takes this long, even in a debug build on a busy machine.
const WATCHDOG: Duration = Duration::from_secs(60);

/// Checks `cases` inputs, or as many as fit in `FUZZ_SECONDS`.
pub fn run<T: Debug>(cases: u64, generate: impl Fn(&mut Rng) -> T + Sync, check: impl Fn(&T)) {
    let setting = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let first = setting("FUZZ_SEED").unwrap_or(0);
    let seconds = setting("FUZZ_SECONDS");
    let target = thread::current().name().unwrap_or_default().to_owned();
    let input = |seed| generate(&mut Rng::with_seed(seed));
    let report = |seed, verb| {
        let replay = format!("make fuzz TARGET={target} SEED={seed} TIME=0");
        format!("{target} {verb} on {:?}\nReplay it with: {replay}", input(seed))
    };
    // `eprintln!` is captured, and lost if the process ends.
    let say = |line: String| io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();

    thread::scope(|scope| {
        let (progress, seeds) = mpsc::channel();
        scope.spawn(move || {
            let mut seed = first;
            loop {
                match seeds.recv_timeout(WATCHDOG) {
                    Ok(next) => seed = next,
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => break,
                }
            }
            say(report(seed, "hangs"));
            process::exit(1);
        });
        let started = Instant::now();
        for (count, seed) in (1..).zip(first..) {
            progress.send(seed).unwrap();
            if env::var_os("FUZZ_VERBOSE").is_some() {
                say(report(seed, "runs"));
            }
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| check(&input(seed))));
            assert!(outcome.is_ok(), "{}", report(seed, "fails"));
            match seconds {
                Some(seconds) if started.elapsed().as_secs() >= seconds => {
                    return say(format!("{count} inputs"));
                }
                None if count == cases => return,
                _ => {}
            }
        }
    });
}

/// Valid inputs, and the words of their language with spaces between.
pub struct Corpus<'a> {
    pub samples: &'a [&'a str],
    pub words: &'a str,
}

/// Words that any parser may trip over.
#[rustfmt::skip]
const AWKWARD: [&str; 16] = [
    " ", "\t", "\n", "\r\n", "\0", "\u{1}", "é", "😀", "\u{feff}", "\u{2028}",
    "0", "-1", "65536", "4294967296", "18446744073709551615", "1e999",
];

impl Corpus<'_> {
    /// A sample with a few edits.
    pub fn text(&self, rng: &mut Rng) -> String {
        let mut bytes = pick(rng, self.samples).as_bytes().to_vec();
        for _ in 0..rng.usize(..4) {
            let word = if rng.u8(..4) == 0 { pick(rng, &AWKWARD) } else { self.word(rng) };
            let other = pick(rng, self.samples).as_bytes();
            edit(rng, &mut bytes, word.as_bytes(), other);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn word(&self, rng: &mut Rng) -> &str {
        pick(rng, &self.words.split_whitespace().collect::<Vec<_>>())
    }
}

/// Replaces a short stretch, which may be empty, with `word`, a piece of `other`, or noise.
pub fn edit(rng: &mut Rng, bytes: &mut Vec<u8>, word: &[u8], other: &[u8]) {
    let mut stretch = |length: usize, most: usize| {
        let start = rng.usize(..=length);
        start..length.min(start + rng.usize(..=most))
    };
    let replaced = stretch(bytes.len(), 3);
    let piece = &other[stretch(other.len(), 40)];
    let replacement = match rng.u8(..32) {
        0 => word.repeat(rng.usize(..3000)),
        1 => piece.repeat(rng.usize(..300)),
        2 => return bytes.truncate(replaced.start),
        3..6 => vec![rng.u8(..)],
        6..10 => Vec::new(),
        10..16 => piece.to_vec(),
        _ => word.to_vec(),
    };
    bytes.splice(replaced, replacement);
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A size under 2 to the power of `bits`, as likely to be tiny as large.
pub fn size(rng: &mut Rng, bits: u32) -> usize {
    let bits = rng.u32(..=bits);
    rng.usize(..1 << bits)
}

/// Data that compresses in places.
pub fn payload(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    for _ in 0..rng.u8(..4) {
        let run: Vec<_> = (0..size(rng, 8)).map(|_| rng.u8(..)).collect();
        bytes.extend(run.repeat(size(rng, 9)));
    }
    bytes
}
