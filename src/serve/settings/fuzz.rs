//! Random settings and host names, and the messages that carry them to a worker process.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::keys::Draft;
use super::{Hosts, TenantSettings, hosts, parse};
use crate::fuzz::{self, Corpus, Rng};
use crate::permissions::Permissions;
use crate::serve::protocol::{GlobalSettings, Placement, ProcessMessage, Spec, SupervisorMessage};

const SETTINGS: Corpus = Corpus {
    samples: &[
        "[server]\nmemory = '1GiB'\nconnections = 0x10\nheader_size = '8 KB'\ndrain = '1m 30s'",
        "weight = 2\n[limits]\ncpu = '200ms'\nmemory = '64.5MiB'\nbackground = '5.5%'\nbody = '0B'",
        "[permissions]\nread = ['a', '/b']\nconnect = ['public:443', '10.0.0.0/8']\nlisten = ['[::1]:80']",
        "[tenants.a]\nhosts = ['É.example.']\nwall = '1s'\nlimits.queued = 0\n[tenants.b]\nisolates = 2",
        "[tenants.a]\nmain = 'a/b.js'\nassets = { directory = 'c', run_worker_first = ['/a/*', '!/a/b'] }",
        "[tenants.a]\nowner = 'b'\nkv_keys = 5\nkv_namespaces = [{ binding = 'C', id = 'd' }, { binding = 'E' }]",
        "[env]\nA = 's3cret'\nB = { env = 'C' }\nD = { file = 'e' }",
    ],
    words: r#"[ ] [[ { } ' " ''' = . , # \u + _ e9 inf nan ns y EiB 999999999ns 1979-05-27 limits hosts env"#,
};

#[test]
fn files() {
    fuzz::run(
        500,
        |rng| SETTINGS.text(rng),
        |text| {
            let common = match parse::common(Path::new("f"), text) {
                Ok(common) => common,
                Err(error) => {
                    let line: usize = error.split(':').nth(1).unwrap().parse().unwrap();
                    assert!((1..=text.split('\n').count()).contains(&line), "{error}");
                    return assert!(!error.contains("'s3cret'") || error.contains("key"), "{error}");
                }
            };
            let mut draft = Draft::new("/a".into());
            let sections = common.tenants.values().chain([&common.defaults]);
            sections.flat_map(|section| &section.changes).for_each(|change| change(&mut draft));

            // What is accepted must reach the worker process, which hangs up on what it cannot read.
            assert_eq!(round_trip(&common.server), common.server);
            assert_eq!(round_trip(&draft.assets), draft.assets);
            assert_eq!(round_trip(&draft.permissions), draft.permissions);
            let mut settings = round_trip(&draft.settings);
            // JSON may change the last bit of a fraction.
            settings.limits.background = draft.settings.limits.background;
            assert_eq!(settings, draft.settings);
        },
    );
}

#[test]
fn host_names() {
    const NAMES: Corpus = Corpus {
        samples: &["a.example.com", "A-b_c.example.:8080", "Café", "xn--caf-dma.x", "[::1]:80", "127.0.0.1"],
        words: ". .. / \\ : :+1 [ ] @ % %2e %2f xn-- 。 ß ſ 0x",
    };
    fuzz::run(
        1000,
        |rng| NAMES.text(rng),
        |name| {
            let mut known = Hosts { domains: vec!["x".into(), "example".into()], ..Hosts::default() };
            let header = name.to_ascii_lowercase();
            if let Some(host) = hosts::host_of(&header) {
                let url = url::Url::parse(&format!("http://{header}/")).unwrap();
                assert!(
                    host.starts_with('[') || url.host_str().unwrap().trim_end_matches('.') == host,
                    "{url}"
                );
                let tenant = known.tenant(host).unwrap_or("none");
                assert!(
                    !tenant.is_empty() && !tenant.contains(['/', '.', '\0']),
                    "{tenant:?} is no folder's name"
                );
            }
            if let Some(label) = hosts::label_of(name) {
                assert_eq!(known.tenant(hosts::host_of(&format!("{label}.x:80")).unwrap()).unwrap(), label);
            }
            if let Some(host) = hosts::normalize(name) {
                known.listed.insert(host.clone(), "owner".into());
                assert_eq!(known.tenant(hosts::host_of(&host).unwrap()).unwrap(), "owner");
            }
        },
    );
}

#[test]
fn protocol() {
    let lines = [
        json!(SupervisorMessage::Configure(GlobalSettings::default().into())),
        json!(SupervisorMessage::Check(spec().into())),
        json!(Placement::Here(spec().into())),
        json!(ProcessMessage::Place("a".into())),
    ]
    .map(|message| message.to_string());
    let lines = lines.each_ref().map(String::as_str);
    let messages = Corpus { samples: &lines, words: r#"{ } [ ] " : , \ud800 null 999999999 . e - "Ping""# };
    fuzz::run(
        500,
        |rng: &mut Rng| messages.text(rng),
        |line| {
            check_round_trip::<SupervisorMessage>(line);
            check_round_trip::<Placement>(line);
            check_round_trip::<ProcessMessage>(line);
        },
    );
}

fn spec() -> Spec {
    let settings = TenantSettings::default();
    let permissions = Permissions::new("/a".into());
    Spec {
        uploaded_version: None,
        name: "a".into(),
        main: None,
        assets: None,
        services: Vec::new(),
        env: BTreeMap::new(),
        kv: Default::default(),
        crons: None,
        permissions,
        settings,
    }
}

/// Serialises a message as one line, as `Link` does, and parses it again.
fn round_trip<T: Serialize + DeserializeOwned>(message: &T) -> T {
    let line = serde_json::to_string(message).unwrap();
    assert!(!line.contains('\n'));
    serde_json::from_str(&line).unwrap()
}

/// Checks that a message which can be parsed can also be sent on.
fn check_round_trip<T: Serialize + DeserializeOwned>(line: &str) {
    if let Ok(message) = serde_json::from_str::<T>(line) {
        round_trip(&message);
    }
}
