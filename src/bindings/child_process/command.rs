//! What a child is to run, and with which descriptors: read from JavaScript, and made ready for `execve`.

use std::ffi::{CString, c_char};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use crate::bindings::fs::duplicate_descriptor;
use crate::bindings::net::descriptor::{SocketHandle, duplicate};
use crate::bindings::os_error::os_error;
use crate::bindings::permits::permit;
use crate::engine::native::{FromJs, Js, Resource, Result, Value, get};
use crate::program::IsolateInfo;

/// Where a program is looked for if the child's environment has no `PATH`.
const DEFAULT_PATH: &str = "/usr/bin:/bin";

pub struct ChildCommand {
    /// The paths at which the program may be, in the order to try them.
    pub candidates: Vec<CString>,
    pub args: CStringList,
    pub env: CStringList,
    pub cwd: Option<CString>,
    /// The child's descriptors by their numbers there. `None` is closed.
    pub descriptors: Vec<Option<OwnedFd>>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub is_detached: bool,
}

/// This process's ends of a child's pipes, by the number of the child's descriptor.
pub type PipeEnds = Vec<Option<UnixStream>>;

impl ChildCommand {
    /// Every child starts here, so this is where a restricted program is refused.
    pub fn prepare(js: &mut Js, options: v8::Local<v8::Object>) -> Result<(Self, PipeEnds)> {
        permit(js).check_process("child_process")?;
        // The child may write to the same output, and must come after what this isolate has written.
        let info = IsolateInfo::of(js);
        info.program.output.flush(info.thread_id);

        let failed = |error| os_error(error, "spawn", None);
        let mut descriptors = Vec::new();
        let mut pipes = Vec::new();
        for (number, source) in get::<Vec<DescriptorSource>>(js, options, "stdio")?.into_iter().enumerate() {
            let (descriptor, pipe) = source.open(js, number)?;
            descriptors.push(descriptor);
            pipes.push(pipe);
        }
        let env: Vec<String> = get(js, options, "env")?;
        let cwd: Option<String> = get(js, options, "cwd")?;
        let cwd = match info.program.permit.own_cwd() {
            Some(own) => {
                Some(own.anchor(cwd.as_deref().unwrap_or(".").as_ref()).to_string_lossy().into_owned())
            }
            None => cwd,
        };
        let command = Self {
            candidates: candidates(&get::<String>(js, options, "file")?, &env).map_err(failed)?,
            args: CStringList::new(get(js, options, "args")?).map_err(failed)?,
            env: CStringList::new(env).map_err(failed)?,
            cwd: cwd.map(CString::new).transpose().map_err(|error| failed(error.into()))?,
            descriptors,
            uid: get::<Option<i32>>(js, options, "uid")?.map(i32::cast_unsigned),
            gid: get::<Option<i32>>(js, options, "gid")?.map(i32::cast_unsigned),
            is_detached: get(js, options, "detached")?,
        };
        Ok((command, pipes))
    }
}

/// A name without a slash is looked for in the child's `PATH`, where an empty entry is the working folder.
fn candidates(file: &str, env: &[String]) -> io::Result<Vec<CString>> {
    if file.contains('/') {
        return Ok(vec![CString::new(file)?]);
    }
    let path = env.iter().find_map(|entry| entry.strip_prefix("PATH=")).unwrap_or(DEFAULT_PATH);
    let inside = |folder: &str| if folder.is_empty() { file.into() } else { format!("{folder}/{file}") };
    path.split(':').map(|folder| Ok(CString::new::<String>(inside(folder))?)).collect()
}

/// What one of the child's descriptors is to be.
enum DescriptorSource {
    Ignored,
    Pipe,
    File(i32),
    Socket(Resource<SocketHandle>),
}

impl<'s> FromJs<'s> for DescriptorSource {
    const EXPECTED: &'static str = "'ignore', 'pipe', a descriptor or a socket";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        match String::from_js(js, value).as_deref() {
            Some("ignore") => Some(Self::Ignored),
            Some("pipe") => Some(Self::Pipe),
            _ if value.is_number() => i32::from_js(js, value).map(Self::File),
            _ => Resource::from_js(js, value).map(Self::Socket),
        }
    }
}

impl DescriptorSource {
    /// Returns the child's descriptor, and this process's end if that is a pipe.
    fn open(self, js: &Js, number: usize) -> Result<(Option<OwnedFd>, Option<UnixStream>)> {
        let open = || match self {
            // A program assumes that 0 to 2 are open.
            Self::Ignored if number < 3 => {
                Ok((Some(File::options().read(true).write(true).open("/dev/null")?.into()), None))
            }
            Self::Ignored => Ok((None, None)),
            Self::Pipe => UnixStream::pair().map(|(ours, theirs)| (Some(theirs.into()), Some(ours))),
            Self::File(fd) => Ok((Some(duplicate_descriptor(js, fd)?), None)),
            Self::Socket(socket) => Ok((Some(duplicate(&socket)?), None)),
        };
        open().map_err(|error| os_error(error, "spawn", None))
    }
}

/// Strings in the form that `execve` takes.
pub struct CStringList {
    _strings: Vec<CString>,
    /// A pointer to each string, and then null.
    pub pointers: Vec<*const c_char>,
}

impl CStringList {
    pub fn new(strings: Vec<String>) -> io::Result<Self> {
        let strings = strings.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Self { _strings: strings, pointers })
    }
}
