//! Tests of serving static files, on real directories.

use std::fs;
use std::os::unix::fs::symlink;

use tempfile::TempDir;

use super::*;

/// Each file holds its own name, unless it is given as `name=content`.
fn site(files: &[&str], settings: AssetSettings) -> (TempDir, Assets, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let directory = folder.path().canonicalize().unwrap().join("public");
    fs::create_dir(&directory).unwrap();
    for file in files {
        let (name, content) = file.split_once('=').unwrap_or((file, file));
        fs::create_dir_all(directory.join(name).parent().unwrap()).unwrap();
        fs::write(directory.join(name), content).unwrap();
    }
    let reader = FileReader::within(&directory);
    let mut warnings = Vec::new();
    let assets = Assets::open(AssetSettings { directory, ..settings }, None, &reader, &mut warnings).unwrap();
    (folder, assets, warnings)
}

fn get(path: &str, headers: &[(&'static str, &str)]) -> AssetRequest {
    let headers =
        headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    AssetRequest { method: Method::GET, url: Url::parse(&format!("http://a.test{path}")).unwrap(), headers }
}

/// The status, then the location or the body.
fn summary(response: Response<AssetBody>) -> String {
    let AssetBody::Whole(body) = response.body() else { panic!("the file is small") };
    let text = response.headers().get(header::LOCATION).map_or(&body[..], HeaderValue::as_bytes);
    format!("{} {}", response.status().as_u16(), String::from_utf8_lossy(text)).trim_end().into()
}

#[track_caller]
fn check(assets: &Assets, cases: &[(&str, &str)]) {
    for (path, expected) in cases {
        assert_eq!(summary(assets.answer(&get(path, &[])).unwrap()), *expected, "{path}");
    }
}

#[test]
fn each_html_handling_gives_a_page_one_url() {
    use HtmlHandling::*;
    let file = "200 file.html";
    let index = "200 folder/index.html";
    let paths = [
        "/file",
        "/file.html",
        "/file/",
        "/file/index",
        "/folder",
        "/folder.html",
        "/folder/",
        "/folder/index.html",
    ];
    for (html_handling, expected) in [
        (
            AutoTrailingSlash,
            [
                file,
                "307 /file",
                "307 /file",
                "307 /file",
                "307 /folder/",
                "307 /folder/",
                index,
                "307 /folder/",
            ],
        ),
        (
            ForceTrailingSlash,
            [
                "307 /file/",
                "307 /file/",
                file,
                "307 /file/",
                "307 /folder/",
                "307 /folder/",
                index,
                "307 /folder/",
            ],
        ),
        (
            DropTrailingSlash,
            [file, "307 /file", "307 /file", "307 /file", index, "307 /folder", "307 /folder", "307 /folder"],
        ),
        (None, ["404", file, "404", "404", "404", "404", "404", index]),
    ] {
        let files = ["index.html", "file.html", "folder/index.html"];
        let (_folder, assets, _) = site(&files, AssetSettings { html_handling, ..AssetSettings::default() });
        check(&assets, &paths.into_iter().zip(expected).collect::<Vec<_>>());
        if html_handling != None {
            check(&assets, &[("/", "200 index.html"), ("/index.html?a=1", "307 /?a=1")]);
        }
    }
}

#[test]
fn a_missing_file_gets_its_fallback() {
    let files = ["index.html", "404.html", "docs/404.html"];
    let with =
        |not_found_handling| site(&files, AssetSettings { not_found_handling, ..AssetSettings::default() });
    let (_folder, assets, _) = with(NotFoundHandling::SinglePageApplication);
    check(&assets, &[("/users/@ada", "200 index.html")]);
    let (_folder, assets, _) = with(NotFoundHandling::Page404);
    check(&assets, &[("/a/b", "404 404.html"), ("/docs/a/b", "404 docs/404.html")]);
}

#[test]
fn no_url_or_link_reaches_a_hidden_file() {
    let files = [
        "../secret",
        ".env",
        "a/.env.local",
        ".git/config",
        "_headers=",
        "_worker.js/index.js",
        "wrangler.toml",
        ".assetsignore=*.map\r\n!keep.map\r\nprivate/",
        "app.js.map",
        "keep.map",
        "private/a",
        ".well-known/a",
        "café au lait.txt",
    ];
    let (_folder, assets, _) = site(&files, AssetSettings::default());
    for (link, target) in [("out", "../secret"), ("up", ".."), ("alias", ".env"), ("inner", "keep.map")] {
        symlink(target, assets.directory().join(link)).unwrap();
    }
    let hidden = "/../secret /%2e%2e/secret /..%2fsecret /..\\secret /out /up/secret /alias /.env /a/.env.local \
        /.git/config /_headers /_worker.js/index.js /wrangler.toml /.assetsignore /app.js.map /private/a /keep.map%00 /a";
    check(&assets, &hidden.split(' ').map(|path| (path, "404")).collect::<Vec<_>>());
    check(
        &assets,
        &[
            ("/keep.map", "200 keep.map"),
            ("/inner", "200 keep.map"),
            ("/.well-known/a", "200 .well-known/a"),
            ("/café au lait.txt", "200 café au lait.txt"),
            ("//%6beep.map", "307 /keep.map"),
        ],
    );
}

#[test]
fn etags_and_ranges() {
    let (_folder, assets, _) = site(&["a.txt=0123456789", "b.txt=0123456789"], AssetSettings::default());
    let whole = assets.answer(&get("/b.txt", &[])).unwrap();
    assert_eq!(whole.headers()[header::CONTENT_TYPE], "text/plain; charset=utf-8");
    let etag = whole.headers()[header::ETAG].to_str().unwrap();
    for (headers, expected) in [
        (&[("if-none-match", &*format!("\"x\", W/{etag}"))][..], "304"),
        (&[("if-none-match", "\"x\"")], "200 0123456789"),
        (&[("range", "bytes=2-4")], "206 234"),
        (&[("range", "bytes=8-99")], "206 89"),
        (&[("range", "bytes=-3")], "206 789"),
        (&[("range", "bytes=-99")], "206 0123456789"),
        (&[("range", "bytes=10-")], "416"),
        (&[("range", "bytes=0-1,4-5")], "200 0123456789"),
        (&[("range", "lines=1")], "200 0123456789"),
        (&[("range", "bytes=2-4"), ("if-range", etag)], "206 234"),
        (&[("range", "bytes=2-4"), ("if-range", "\"old\"")], "200 0123456789"),
    ] {
        assert_eq!(summary(assets.answer(&get("/a.txt", headers)).unwrap()), expected, "{headers:?}");
    }
}

#[test]
fn redirects_go_by_the_first_rule_that_matches() {
    let rules = "_redirects=\u{feff}# old\r\n/old /new 301\r\n/blog/:year/* /posts/:splat?year=:year\r\n/blog/1/late /never\r\n\
        /away/* https://b.test/:splat 308 # why\r\n/strip/* /:splat\r\n/café /a.txt 200\r\n/x /y 404\r\n/* /index.html 200";
    let (_folder, assets, warnings) = site(&[rules, "a.txt"], AssetSettings::default());
    check(
        &assets,
        &[
            ("/old?a=1", "301 /new?a=1"),
            ("/blog/1/late?a=1", "302 /posts/late?year=1"),
            ("/away/a/b", "308 https://b.test/a/b"),
            ("/strip//evil.test", "302 /evil.test"),
            ("/café", "200 a.txt"),
        ],
    );
    let lines: Vec<_> = warnings.iter().map(|warning| warning.split(':').nth(1).unwrap()).collect();
    assert_eq!(lines, ["8", "9"]);
}

#[test]
fn headers_add_up() {
    let rules = "_headers=/*\n  X-A: 1\n  X-Gone: 1\n/:name.txt\n  X-A: :name\n  ! X-Gone\n  Cache-Control: no-store\n  \
        Content-Length: 1\nhttps://:site.test/*\n  X-Site: :site";
    let (_folder, assets, warnings) = site(&[rules, "b.txt"], AssetSettings::default());
    let response = assets.answer(&get("/b.txt", &[])).unwrap();
    let values = |name: &str| {
        response.headers().get_all(name).iter().map(|it| it.to_str().unwrap()).collect::<Vec<_>>()
    };
    let found =
        ["x-a", "x-gone", "cache-control", "content-length", "x-site"].map(|name| values(name).join(", "));
    assert_eq!(found, ["1, b", "", "no-store", "5", "a"]);
    assert!(matches!(&warnings[..], [only] if only.contains("_headers:8: ")), "{warnings:?}");
}

#[test]
fn rules_cannot_make_a_request_costly() {
    let headers = format!("_headers=/*\n{}", "  X-A: :splat:splat\n".repeat(900));
    let ignored = format!(".assetsignore={}{}", "**/*a*1*/**/b*\n".repeat(900), "{a,a}".repeat(60));
    let deep = format!("{}file", "a1a1a1a1a1/".repeat(30));
    let (_folder, assets, _) = site(&[&headers, &ignored, &deep, "b"], AssetSettings::default());
    check(&assets, &[("/b", "200 b")]);
    let error = assets.answer(&get(&format!("/{deep}"), &[])).err().unwrap();
    assert_eq!(error.to_string(), "_headers gives it over 64 KiB of headers");
}

#[test]
fn routes_decide_between_files_and_code() {
    let navigation = [("sec-fetch-mode", "navigate")];
    for (routes, path, headers, expected) in [
        (&[][..], "/api/a", &[][..], "200 api/a"),
        (&[], "/other", &[], "code"),
        (&[], "/other", &navigation, "200 index.html"),
        (&["/*"], "/api/a", &[], "code"),
        (&["/api/*"], "/%61pi/a", &[], "code"),
        (&["/api/*"], "/other", &[], "200 index.html"),
        (&["/api/*", "!/api/a"], "/api/a", &[], "200 api/a"),
    ] {
        let settings = AssetSettings {
            not_found_handling: NotFoundHandling::SinglePageApplication,
            run_worker_first: routes.iter().copied().map(String::from).collect(),
            ..AssetSettings::of_folder("".into())
        };
        let (_folder, assets, _) = site(&["index.html", "api/a"], settings);
        let answer = assets.answer_before_code(&get(path, headers)).unwrap();
        assert_eq!(answer.map_or("code".into(), summary), expected, "{routes:?} {path}");
    }
}

mod fuzz {
    use super::*;
    use crate::fuzz::{self, Corpus};

    #[test]
    fn a_redirect_to_a_path_stays_on_the_site() {
        const RULES: Corpus = Corpus {
            samples: &[
                "/a/* /:splat 301\n/a/:b/:c /:c/:b",
                "/*\n  X-A: :splat\n  ! Etag\nhttps://:a.test/:b\n  X-B: :a:b",
            ],
            words: "/ // * : :splat :b \\ . .. %2f # ? é \t \r ! 200",
        };
        fuzz::run(
            300,
            |rng| RULES.text(rng),
            |text| {
                for path in ["/a//b.test", "/a/\\/b.test", "/a/./..//b", "/a/b/c"] {
                    let url = get(path, &[]).url;
                    let _ = HeaderRules::parse(text).0.apply(&url, &mut HeaderMap::new());
                    if let Some(Redirect::To(status, location)) = RedirectRules::parse(text).0.find(&url) {
                        assert!(
                            text.contains("://") || url.join(&location).unwrap().host() == url.host(),
                            "{location}"
                        );
                        redirect(status, location);
                    }
                }
            },
        );
    }
}
