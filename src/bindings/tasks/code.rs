//! The code of tasks. `js/internal/tasks/` turns a function into a text, which the pool knows by number.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::engine::budget::{self, Charge};
use crate::engine::compile;
use crate::engine::native::{Js, Result, Throw};
use crate::loader::SourceText;
use crate::pool::CodeId;
use crate::program::{IsolateInfo, SharedState};

/// The most bytes of task code in one pool. A text is never dropped, since any runner may be asked to run it at any
/// time.
const MAX_BYTES: usize = 256 << 20;

#[derive(Default)]
struct TaskSources {
    by_id: Vec<(Arc<SourceText>, Charge)>,
    ids: HashMap<blake3::Hash, CodeId>,
    bytes: usize,
}

impl SharedState for Mutex<TaskSources> {}

/// Returns the number of `text`, which is the same each time.
pub fn intern(js: &mut Js, text: String) -> Result<CodeId> {
    let text = SourceText::new(&text);
    let hash = *text.hash();
    let info = IsolateInfo::of(js);
    let mut texts = info.resource_group.state.get_or_default::<Mutex<TaskSources>>().lock().unwrap();
    if let Some(&id) = texts.ids.get(&hash) {
        return Ok(id);
    }
    if texts.bytes + text.len() > MAX_BYTES {
        return Err(Throw::range_error(
            "ERR_OUT_OF_RANGE",
            "The code of this program's tasks is over the limit of 256 MiB",
        ));
    }
    let id = texts.by_id.len() as CodeId;
    let charge = budget::charge(js, text.size_with_units() + 256);
    texts.bytes += text.len();
    texts.by_id.push((text.into(), charge));
    texts.ids.insert(hash, id);
    Ok(id)
}

pub fn text<'s>(js: &mut Js<'s, '_>, id: usize) -> Result<Option<v8::Local<'s, v8::String>>> {
    let info = IsolateInfo::of(js);
    let texts = info.resource_group.state.get_or_default::<Mutex<TaskSources>>();
    let text = texts.lock().unwrap().by_id.get(id).map(|(text, _)| text.clone());
    text.map(|text| compile::text(js, &text)).transpose()
}

/// The name of the nearest script on the stack that is not a builtin.
pub fn caller_name(js: &mut Js) -> Result<Option<String>> {
    let Some(stack) = v8::StackTrace::current_stack_trace(js, 8) else { return Ok(None) };
    let names =
        (0..stack.get_frame_count()).filter_map(|index| stack.get_frame(js, index)?.get_script_name(js));
    Ok(names.map(|name| name.to_rust_string_lossy(js)).find(|name| !name.starts_with("node:")))
}
