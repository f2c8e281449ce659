//! A failed system call, as the error that Node throws for it.

use std::io;
use std::path::Path;

use crate::engine::native::{JsErrorClass, Throw};
use crate::permissions::Denied;

/// As in `ENOENT: no such file or directory, open '/a'`, with `errno`, `code`, `syscall` and `path`.
pub fn os_error(error: io::Error, syscall: &'static str, path: Option<&Path>) -> Throw {
    os_error_between(error, syscall, path, None)
}

/// As in `EEXIST: file already exists, link '/a' -> '/b'`, with `dest` too.
pub fn os_error_between(
    error: io::Error,
    syscall: &'static str,
    path: Option<&Path>,
    dest: Option<&Path>,
) -> Throw {
    let error = match (error.downcast::<Denied>()).map_err(io::Error::downcast::<Exceeded>) {
        Ok(denied) => return denied.into(),
        Err(Ok(Exceeded(throw))) => return throw,
        Err(Err(error)) => error,
    };
    // The standard library reports a few failures by itself, such as a null byte in a path.
    let errno = error.raw_os_error().unwrap_or(match error.kind() {
        io::ErrorKind::InvalidInput => libc::EINVAL,
        io::ErrorKind::OutOfMemory => libc::ENOMEM,
        io::ErrorKind::TimedOut => libc::ETIMEDOUT,
        _ => libc::EIO,
    });
    let (code, description) = match describe(errno) {
        Some((code, description)) => (code, description.to_owned()),
        None => ("UNKNOWN", error.to_string()),
    };
    let paths = [("path", " ", path), ("dest", " -> ", dest)]
        .into_iter()
        .filter_map(|(name, lead, path)| Some((name, lead, path?.to_string_lossy())));
    let subject: String = paths.clone().map(|(_, lead, path)| format!("{lead}'{path}'")).collect();
    let throw = Throw::new(JsErrorClass::Error, format!("{code}: {description}, {syscall}{subject}"))
        .with_number("errno", -errno)
        .with("code", code)
        .with("syscall", syscall);
    paths.fold(throw, |throw, (name, _, path)| throw.with(name, path))
}

/// Carries the error of a limit through code that knows only `io::Error`, for [`os_error`] to unwrap.
pub fn over_limit(throw: Throw) -> io::Error {
    io::Error::new(io::ErrorKind::QuotaExceeded, Exceeded(throw))
}

#[derive(Debug, thiserror::Error)]
#[error("a limit was reached")]
struct Exceeded(Throw);

/// The name of an error number, and Node's words for it, which programs match and `strerror` lacks.
pub fn describe(errno: i32) -> Option<(&'static str, &'static str)> {
    macro_rules! table {
        ($($code:ident $description:literal)*) => {
            match errno {
                $(libc::$code => Some((stringify!($code), $description)),)*
                _ => None,
            }
        };
    }
    table! {
        E2BIG "argument list too long"
        EACCES "permission denied"
        EADDRINUSE "address already in use"
        EADDRNOTAVAIL "address not available"
        EAFNOSUPPORT "address family not supported"
        EAGAIN "resource temporarily unavailable"
        EALREADY "connection already in progress"
        EBADF "bad file descriptor"
        EBUSY "resource busy or locked"
        ECANCELED "operation canceled"
        ECONNABORTED "software caused connection abort"
        ECONNREFUSED "connection refused"
        ECONNRESET "connection reset by peer"
        EDESTADDRREQ "destination address required"
        EDQUOT "disk quota exceeded"
        EEXIST "file already exists"
        EFAULT "bad address in system call argument"
        EFBIG "file too large"
        EHOSTDOWN "host is down"
        EHOSTUNREACH "host is unreachable"
        EILSEQ "illegal byte sequence"
        EINTR "interrupted system call"
        EINVAL "invalid argument"
        EIO "i/o error"
        EISCONN "socket is already connected"
        EISDIR "illegal operation on a directory"
        ELOOP "too many symbolic links encountered"
        EMFILE "too many open files"
        EMLINK "too many links"
        EMSGSIZE "message too long"
        ENAMETOOLONG "name too long"
        ENETDOWN "network is down"
        ENETUNREACH "network is unreachable"
        ENFILE "file table overflow"
        ENOBUFS "no buffer space available"
        ENODATA "no data available"
        ENODEV "no such device"
        ENOENT "no such file or directory"
        ENOEXEC "exec format error"
        ENOMEM "not enough memory"
        ENONET "machine is not on the network"
        ENOPROTOOPT "protocol not available"
        ENOSPC "no space left on device"
        ENOSYS "function not implemented"
        ENOTCONN "socket is not connected"
        ENOTDIR "not a directory"
        ENOTEMPTY "directory not empty"
        ENOTSOCK "socket operation on non-socket"
        ENOTSUP "operation not supported on socket"
        ENOTTY "inappropriate ioctl for device"
        ENXIO "no such device or address"
        EOVERFLOW "value too large for defined data type"
        EPERM "operation not permitted"
        EPIPE "broken pipe"
        EPROTO "protocol error"
        EPROTONOSUPPORT "protocol not supported"
        EPROTOTYPE "protocol wrong type for socket"
        ERANGE "result too large"
        EREMOTEIO "remote I/O error"
        EROFS "read-only file system"
        ESHUTDOWN "cannot send after transport endpoint shutdown"
        ESOCKTNOSUPPORT "socket type not supported"
        ESPIPE "invalid seek"
        ESRCH "no such process"
        ETIMEDOUT "connection timed out"
        ETXTBSY "text file is busy"
        EUNATCH "protocol driver not attached"
        EXDEV "cross-device link not permitted"
    }
}
