//! A shortcut for the `http:` and `https:` URLs that the parser would leave as they are, which most are. Whatever is
//! not recognised here, valid or not, goes to the parser.

/// The serialized URL, if it is `input`, `input` and a slash, or the origin of `base` and `input`.
pub fn resolve(input: &str, base: Option<&str>) -> Option<String> {
    let url = match base {
        Some(base) => {
            let base = resolve(base, None)?;
            let is_rooted = input.starts_with('/') && !input.starts_with("//");
            let origin_end = base.len() - after_origin(base.as_bytes())?.len();
            [if is_rooted { &base[..origin_end] } else { "" }, input].concat()
        }
        None if after_origin(input.as_bytes())?.is_empty() => [input, "/"].concat(),
        None => input.to_owned(),
    };
    is_serialized(url.as_bytes()).then_some(url)
}

/// True only if parsing and serializing `url` would give `url`.
pub fn is_serialized(url: &[u8]) -> bool {
    let Some(mut rest @ [b'/', ..]) = after_origin(url) else { return false };
    while let [b'/', after_slash @ ..] = rest {
        let (segment, after_segment) = SEGMENT.split(after_slash);
        if may_be_dots(segment) {
            return false;
        }
        rest = after_segment;
    }
    if let [b'?', query @ ..] = rest {
        rest = QUERY.split(query).1;
    }
    if let [b'#', fragment @ ..] = rest {
        rest = FRAGMENT.split(fragment).1;
    }
    rest.is_empty()
}

/// What follows the scheme, the host and the port, if these are in their serialized form.
fn after_origin(url: &[u8]) -> Option<&[u8]> {
    let (authority, default_port) = match url.strip_prefix(b"https://") {
        Some(authority) => (authority, 443),
        None => (url.strip_prefix(b"http://")?, 80),
    };
    let (host, rest) = HOST.split(authority);
    if !is_plain_domain(host) && !is_plain_address(host) {
        return None;
    }
    let [b':', port @ ..] = rest else { return Some(rest) };
    let (digits, rest) = DIGIT.split(port);
    decimal::<u16>(digits).filter(|&port| port != default_port).map(|_| rest)
}

/// A label in Punycode has to be checked, and a last label that is a number makes the host an address.
fn is_plain_domain(host: &[u8]) -> bool {
    let mut labels = host.split(|&byte| byte == b'.');
    labels.clone().next_back().and_then(<[u8]>::first).is_some_and(u8::is_ascii_lowercase)
        && labels.all(|label| !label.starts_with(b"xn--"))
}

fn is_plain_address(host: &[u8]) -> bool {
    let mut numbers = host.split(|&byte| byte == b'.');
    numbers.clone().count() == 4 && numbers.all(|digits| decimal::<u8>(digits).is_some())
}

/// The value of decimal digits that have no needless zero in front.
fn decimal<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    if let [b'0', _, ..] = digits { None } else { str::from_utf8(digits).ok()?.parse().ok() }
}

/// Whether a segment of a path could be `.` or `..`, in which a dot may be escaped.
fn may_be_dots(segment: &[u8]) -> bool {
    matches!(segment, b"." | b".." | [b'%', b'2', b'e' | b'E', ..] | [b'.', b'%', ..])
}

const DIGIT: ByteSet = ByteSet::of(b"0123456789");
const HOST: ByteSet = ByteSet::of(b"abcdefghijklmnopqrstuvwxyz0123456789-._");
const SEGMENT: ByteSet = ByteSet::graphic_except(b"\"#/<>?\\^`{}");
const QUERY: ByteSet = ByteSet::graphic_except(b"\"#'<>");
const FRAGMENT: ByteSet = ByteSet::graphic_except(b"\"<>`");

/// The bytes that stand for themselves in one part of a URL.
struct ByteSet([bool; 256]);

impl ByteSet {
    const fn of(bytes: &[u8]) -> Self {
        Self([false; 256]).with(bytes, true)
    }

    const fn graphic_except(bytes: &[u8]) -> Self {
        let mut members = [false; 256];
        let mut byte = 0;
        while byte < members.len() {
            members[byte] = (byte as u8).is_ascii_graphic();
            byte += 1;
        }
        Self(members).with(bytes, false)
    }

    const fn with(mut self, mut bytes: &[u8], is_member: bool) -> Self {
        while let [byte, rest @ ..] = bytes {
            self.0[*byte as usize] = is_member;
            bytes = rest;
        }
        self
    }

    /// Splits `text` before its first byte that is not in the set.
    #[inline]
    fn split<'a>(&self, text: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        text.split_at(text.iter().position(|&byte| !self.0[usize::from(byte)]).unwrap_or(text.len()))
    }
}
