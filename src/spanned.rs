//! The values of a TOML file, each read as the type that its key calls for, with mistakes placed by line.

// The server is the only reader of some types.
#![cfg_attr(not(feature = "js"), allow(dead_code))]

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

#[cfg(feature = "js")]
use bytesize::ByteSize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Parses a TOML file and passes its top-level table to `read`. An error is formatted as `FILE:LINE: message`, and
/// never quotes a value, which may be a secret.
pub fn located<T>(
    path: &Path,
    text: &str,
    read: impl FnOnce(TomlValue) -> ParseResult<T>,
) -> std::result::Result<T, String> {
    let outcome = match DeTable::parse(text) {
        Ok(table) => read(TomlValue { key: "", at: 0, value: &DeValue::Table(table.into_inner()) }),
        Err(error) => Err(Mistake(error.span().map_or(0, |span| span.start), error.message().into())),
    };
    outcome.map_err(|mistake| mistake.placed(path, text))
}

/// What is wrong, and at which byte of the file.
pub struct Mistake(pub usize, pub String);

impl Mistake {
    /// Formats the mistake as `FILE:LINE: message`.
    pub fn placed(self, path: &Path, text: &str) -> String {
        let Self(at, message) = self;
        let line = 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        format!("{}:{line}: {message}", path.display())
    }
}

pub type ParseResult<T> = std::result::Result<T, Mistake>;

/// A value in a TOML file, with its key and position for error messages.
#[derive(Clone, Copy)]
pub struct TomlValue<'a> {
    pub key: &'a str,
    /// The byte offset of the key in the file.
    pub at: usize,
    pub value: &'a DeValue<'a>,
}

impl<'a> TomlValue<'a> {
    pub fn mistake(self, message: impl Display) -> Mistake {
        Mistake(self.at, message.to_string())
    }

    pub fn must_be(self, expected: impl Display) -> Mistake {
        self.mistake(format_args!("`{}` must be {expected}", self.key.escape_debug()))
    }

    pub fn unknown(self, allowed: impl IntoIterator<Item = &'static str>) -> Mistake {
        let allowed: Vec<_> = allowed.into_iter().collect();
        self.mistake(format_args!(
            "unknown key `{}`. The keys here are {}",
            self.key.escape_debug(),
            allowed.join(", ")
        ))
    }

    /// The entries of a table, in the order of the file.
    pub fn entries(self) -> ParseResult<Vec<Self>> {
        let table = self.value.as_table().ok_or_else(|| self.must_be("a table"))?;
        let entries = table.iter().map(|(key, value)| Self {
            key: key.get_ref(),
            at: key.span().start,
            value: value.get_ref(),
        });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|entry| entry.at);
        Ok(entries)
    }

    pub fn list<T>(self, read: impl Fn(Self) -> ParseResult<T>) -> ParseResult<Vec<T>> {
        let items = self.value.as_array().ok_or_else(|| self.must_be("a list, as in [\"a\", \"b\"]"))?;
        let value =
            |item: &'a Spanned<DeValue>| Self { at: item.span().start, value: item.get_ref(), ..self };
        items.iter().map(value).map(read).collect()
    }

    pub fn text(self) -> ParseResult<&'a str> {
        self.value.as_str().ok_or_else(|| self.must_be("text in quotes"))
    }

    pub fn count(self, range: RangeInclusive<usize>) -> ParseResult<usize> {
        let count = self
            .value
            .as_integer()
            .and_then(|count| usize::from_str_radix(count.as_str(), count.radix()).ok());
        let expected =
            || self.must_be(format_args!("a whole number from {} to {}", range.start(), range.end()));
        count.filter(|count| range.contains(count)).ok_or_else(expected)
    }

    pub fn time(self) -> ParseResult<Duration> {
        let range = Duration::from_millis(1)..=Duration::from_secs(365 * 24 * 3600);
        let time = self.value.as_str().and_then(|text| humantime::parse_duration(text).ok());
        let expected =
            || self.must_be("a time from 1ms to 365days, with its unit, as in \"200ms\" or \"5s\"");
        time.filter(|time| range.contains(time)).ok_or_else(expected)
    }

    #[cfg(feature = "js")]
    pub fn size(self, range: RangeInclusive<u64>) -> ParseResult<u64> {
        let text = self.value.as_str().filter(|text| text.ends_with(char::is_alphabetic));
        let size = text.and_then(|text| text.parse().ok()).map(|ByteSize(size)| size);
        let least = ByteSize(*range.start());
        let most = ByteSize(*range.end());
        let expected =
            || self.must_be(format_args!("a size from {least} to {most}, with its unit, as in \"64MiB\""));
        size.filter(|size| range.contains(size)).ok_or_else(expected)
    }

    /// A percentage such as `"5%"`, as a fraction.
    pub fn percentage(self) -> ParseResult<f64> {
        let percent = self.value.as_str().and_then(|text| text.strip_suffix('%')?.trim().parse::<f64>().ok());
        let percent = percent.filter(|percent| (0.0..=102_400.0).contains(percent));
        Ok(percent.ok_or_else(|| self.must_be("a part of one core, as in \"5%\""))? / 100.0)
    }
}
