//! The standard streams.

mod input;
mod terminal;

use std::io::ErrorKind;
use std::time::Duration;

use input::{read, wait_for_input};
pub use terminal::restore_terminal;
use terminal::{set_raw_mode, window_size};

use super::os_error::os_error;
use crate::engine::Exit;
use crate::engine::native::{Binding, BufferView, FromJs, Js, Result, Throw, Value, natives};
use crate::engine::realm::Realm;
use crate::program::IsolateInfo;
use crate::program::OutputStream;
use crate::sched;

pub const BINDING: Binding = Binding {
    name: "stdio",
    natives: natives! {
        "write" => write(fd, chunk, outlives_reader),
        "waitForInput" => wait_for_input(done),
        "read" => read(),
        "setRawMode" => set_raw_mode(raw),
        "windowSize" => window_size(fd),
    },
};

/// How long an unfinished line is held back. The main isolate's is often a prompt or a progress bar.
const MAIN_FLUSH_DELAY: Duration = Duration::from_millis(1);
const WORKER_FLUSH_DELAY: Duration = Duration::from_secs(1);

/// With `outlives_reader`, a pipe whose reader has left is an error like any other.
fn write<'s>(js: &mut Js<'s, '_>, fd: i32, chunk: Value<'s>, outlives_reader: Option<bool>) -> Result<()> {
    if super::handler::divert_output(js, fd, chunk) {
        return Ok(());
    }
    let stream = if fd == 2 { OutputStream::Error } else { OutputStream::Output };
    let bytes = match BufferView::from_js(js, chunk) {
        Some(view) => view.bytes(js).to_vec(),
        None => String::from_js(js, chunk)
            .ok_or_else(|| Throw::type_error("ERR_INVALID_ARG_TYPE", "not a chunk"))?
            .into_bytes(),
    };
    let info = IsolateInfo::of(js);
    let program = &info.program;
    match program.output.write(info.thread_id, stream, &bytes, program.has_workers()) {
        Ok(None) => Ok(()),
        Ok(Some(line)) => {
            let delay = if info.is_main() { MAIN_FLUSH_DELAY } else { WORKER_FLUSH_DELAY };
            let handle = Realm::of(js).handle.clone();
            sched::spawn("unfinished line", async move {
                sched::sleep(delay).await;
                // Flush from the isolate's own loop, so that a line written in one callback is never split.
                handle.post(move |js| {
                    IsolateInfo::of(js).program.output.flush_line(line);
                    Ok(())
                });
            });
            Ok(())
        }
        // The reader has closed the pipe, as after `| head`, so the program ends quietly.
        Err(error) if error.kind() == ErrorKind::BrokenPipe && outlives_reader != Some(true) => {
            if let Some(main) = program.main.get() {
                main.stop(Exit::Code(0));
            }
            Ok(())
        }
        Err(error) => Err(os_error(error, "write", None)),
    }
}
