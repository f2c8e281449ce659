//! The URL standard's parsers. JavaScript keeps only the serialized URL, and takes it apart itself.

mod file;
#[cfg(test)]
mod fuzz;
mod plain;

use url::{Host, ParseError, Position, Url, form_urlencoded, quirks};
use v8::ValueViewData;

use crate::engine::native::{Binding, IntoJs, Js, Result, Value, natives};

pub const BINDING: Binding = Binding {
    name: "url",
    natives: natives! {
        "parse" => parse(input, base),
        "parseQuery" => parse_query(query),
        "domainToASCII" => domain_to_ascii(domain),
        "domainToUnicode" => domain_to_unicode(domain),
    },
};

/// The serialized URL, or `undefined` if the input or the base is invalid.
fn parse<'s>(
    js: &mut Js<'s, '_>,
    input: v8::Local<'s, v8::String>,
    base: Option<String>,
) -> Result<Value<'s>> {
    if base.is_none()
        && matches!(v8::ValueView::new(js, input).data(), ValueViewData::OneByte(url) if plain::is_serialized(url))
    {
        return Ok(input.into());
    }
    let input = input.to_rust_string_lossy(js);
    let base = base.as_deref();
    // Some odd inputs trip the crate's assertions. They count as invalid, and must not end the process.
    let parse_fully = || std::panic::catch_unwind(|| resolve(&input, base)).unwrap_or_default();
    plain::resolve(&input, base).or_else(parse_fully).into_js(js)
}

fn resolve(input: &str, base: Option<&str>) -> Option<String> {
    let file_base = match base.and_then(|base| file::FileUrlReference::new(base, None)) {
        Some(reference) => Some(reference.resolve()?),
        None => None,
    };
    let other_base = base.filter(|_| file_base.is_none()).map(Url::parse).transpose().ok()?;
    if let Some(reference) = file::FileUrlReference::new(input, file_base.as_deref()) {
        return reference.resolve();
    }
    let url = match other_base {
        Some(base) => join(&base, input),
        None => Url::parse(input),
    };
    url.ok().map(serialize)
}

/// Resolves `input` against `base`. The `url` crate finds no host in `///host`, where the standard skips any number
/// of slashes.
fn join(base: &Url, input: &str) -> Result<Url, ParseError> {
    let input = input.trim_start_matches(|character| character <= ' ');
    let mut significant = input.chars().filter(|character| !matches!(character, '\t' | '\n' | '\r'));
    let names_host = matches!((significant.next(), significant.next()), (Some('/' | '\\'), Some('/' | '\\')));
    if names_host && base.is_special() {
        return Url::parse(&format!("{}:{input}", base.scheme()));
    }
    base.join(input)
}

/// Adds two escapes that the standard has and the crate lacks: a caret in a path, and a space that
/// ends an opaque one.
fn serialize(url: Url) -> String {
    let path = match url.path() {
        path if url.cannot_be_a_base() => path.strip_suffix(' ').map(|start| format!("{start}%20")),
        path => path.contains('^').then(|| path.replace('^', "%5E")),
    };
    match path {
        Some(path) => [&url[..Position::BeforePath], &path, &url[Position::AfterPath..]].concat(),
        None => url.into(),
    }
}

/// The names and values of `application/x-www-form-urlencoded` text.
fn parse_query(_: &mut Js, query: String) -> Result<Vec<(String, String)>> {
    Ok(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
}

/// Empty if the domain is invalid. Unlike the crate's function of this name, it accepts addresses.
fn domain_to_ascii(_: &mut Js, domain: String) -> Result<String> {
    Ok(Host::parse(&domain).map(|host| host.to_string()).unwrap_or_default())
}

fn domain_to_unicode(_: &mut Js, domain: String) -> Result<String> {
    Ok(match Host::parse(&domain) {
        Ok(Host::Domain(_)) => quirks::domain_to_unicode(&domain),
        Ok(address) => address.to_string(),
        Err(_) => String::new(),
    })
}
