//! Wherever the shortcut for plain URLs has an answer, the parser has the same one.

use super::{plain, resolve};
use crate::fuzz::{self, Corpus};

const URLS: Corpus = Corpus {
    samples: &[
        "https://shop.example/items/7?sort=price&page=2#top",
        "http://localhost:3000",
        "http://127.0.0.1:65535/.well-known//a%20b",
        "https://a_b.c-d.example:80/",
        "/a/b.c?d#e",
    ],
    words: "/ // \\ . .. %2e %2E % : :0 :80 :443 @ ? # xn-- .xn--ida 0x 1 255 256 A C| ' ` ^ { [ http: https://",
};

fn check(input: &str, base: Option<&str>) {
    if let Some(url) = plain::resolve(input, base) {
        assert_eq!(Some(url), resolve(input, base), "{input} against {base:?}");
    }
    if plain::is_serialized(input.as_bytes()) {
        assert_eq!(Some(input), resolve(input, None).as_deref());
    }
}

#[test]
fn plain_urls() {
    fuzz::run(
        20_000,
        |rng| (URLS.text(rng), rng.bool().then(|| URLS.text(rng))),
        |(input, base)| check(input, base.as_deref()),
    );
}

#[test]
fn samples_take_the_shortcut_and_agree_with_any_character_anywhere() {
    let base = Some(URLS.samples[0]);
    for sample in URLS.samples {
        assert!(plain::resolve(sample, base).or_else(|| plain::resolve(sample, None)).is_some(), "{sample}");
        for (before, after) in (0..=sample.len()).map(|index| sample.split_at(index)) {
            for character in '\0'..='\u{100}' {
                let text = format!("{before}{character}{after}");
                check(&text, None);
                check(&text, base);
                check("/a", Some(&text));
            }
        }
    }
}
