//! One line of a server's log, in either of the forms that `serve/log/` writes.

use std::borrow::Cow;
use std::time::UNIX_EPOCH;

use serde::Deserialize;

use crate::sched::{Nanos, nanos};

const NO_RECORD: &str = "this is not a record of `isoproc serve --access-log`";

/// The fields that a replay reads. `docs/operating.md` says what they mean.
#[derive(Default, Deserialize)]
pub struct AccessRecord<'a> {
    #[serde(borrow)]
    pub time: Cow<'a, str>,
    #[serde(borrow)]
    level: Cow<'a, str>,
    pub tenant: Option<Cow<'a, str>>,
    pub work: Option<Cow<'a, str>>,
    pub error: Option<Cow<'a, str>>,
    pub start: Option<Cow<'a, str>>,
    pub status: Option<f64>,
    pub cpu_ms: Option<f64>,
    pub latency_ms: Option<f64>,
    pub socket_ms: Option<f64>,
    pub queue_ms: Option<f64>,
    pub load_ms: Option<f64>,
    pub wait_ms: Option<f64>,
    pub weight: Option<f64>,
    pub isolates: Option<f64>,
}

impl<'a> AccessRecord<'a> {
    /// `None` for an empty line, and for a record of the server's other log, which may have gone to the same file.
    pub fn parse(line: &'a [u8]) -> Result<Option<Self>, String> {
        let line = str::from_utf8(line).map_err(|_| "the log must be text in UTF-8, and not compressed")?;
        let line = line.trim_start_matches('\u{feff}').trim();
        let record = match line.as_bytes().first() {
            None => return Ok(None),
            Some(b'{') => serde_json::from_str(line).map_err(|error| {
                format!("{NO_RECORD}: {}", error.to_string().replace("line 1 column", "column"))
            })?,
            Some(_) => Self::from_text(line)?,
        };
        match &*record.level {
            "access" | "ACCESS" => Ok(Some(record)),
            "info" | "INFO" | "warn" | "WARN" | "error" | "ERROR" => Ok(None),
            _ => Err(NO_RECORD.into()),
        }
    }

    /// Reads `TIME LEVEL name=value ...`.
    fn from_text(line: &'a str) -> Result<Self, String> {
        let (time, rest) = line.split_once(' ').ok_or(NO_RECORD)?;
        let (level, mut rest) = rest.split_once(' ').unwrap_or((rest, ""));
        let mut record =
            Self { time: time.into(), level: level.trim_end_matches(':').into(), ..Self::default() };
        while level == "ACCESS" && !rest.is_empty() {
            let (name, from_value) =
                rest.split_once('=').filter(|(name, _)| !name.contains(' ')).ok_or_else(|| {
                    format!("{:?} is not of the form name=value", rest.split(' ').next().unwrap_or_default())
                })?;
            let (value, after) =
                split_value(from_value).ok_or_else(|| format!("`{name}` is badly quoted"))?;
            record.set(name, value)?;
            rest = after.trim_start();
        }
        Ok(record)
    }

    fn set(&mut self, name: &str, value: Cow<'a, str>) -> Result<(), String> {
        let number =
            || value.parse().map(Some).map_err(|_| format!("`{name}` must be a number, not {value:?}"));
        match name {
            "tenant" => self.tenant = Some(value),
            "work" => self.work = Some(value),
            "error" => self.error = Some(value),
            "start" => self.start = Some(value),
            "status" => self.status = number()?,
            "cpu_ms" => self.cpu_ms = number()?,
            "latency_ms" => self.latency_ms = number()?,
            "socket_ms" => self.socket_ms = number()?,
            "queue_ms" => self.queue_ms = number()?,
            "load_ms" => self.load_ms = number()?,
            "wait_ms" => self.wait_ms = number()?,
            "weight" => self.weight = number()?,
            "isolates" => self.isolates = number()?,
            _ => {}
        }
        Ok(())
    }
}

/// The nanoseconds since 1970 in the field `name`.
pub fn timestamp(name: &str, text: &str) -> Result<Nanos, String> {
    let time = humantime::parse_rfc3339(text).ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    time.map(nanos).ok_or_else(|| format!("`{name}` must be as in 2027-01-31T14:05:09.250Z, not {text:?}"))
}

/// The value that `text` starts with, and what follows it. A value is bare, or is quoted and escaped as a string in Rust.
fn split_value(text: &str) -> Option<(Cow<'_, str>, &str)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let (bare, rest) = text.split_once(' ').unwrap_or((text, ""));
        return Some((bare.into(), rest));
    };
    let mut value = String::new();
    loop {
        let (plain, special) = rest.split_at(rest.find(['"', '\\'])?);
        value.push_str(plain);
        let Some(escape) = special.strip_prefix('\\') else { return Some((value.into(), &special[1..])) };
        let mut letters = escape.chars();
        let letter = letters.next()?;
        rest = letters.as_str();
        value.push(match letter {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            '0' => '\0',
            'u' => {
                let digits;
                (digits, rest) = rest.strip_prefix('{')?.split_once('}')?;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            other => other,
        });
    }
}
