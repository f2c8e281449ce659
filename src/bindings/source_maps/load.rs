//! Reads a module's map, as far as the program's permissions and memory allow.

use data_url::DataUrl;
use url::Url;

use super::map::SourceMap;
use crate::engine::budget::{Budget, Charge};
use crate::engine::native::Js;
use crate::loader;
use crate::program::IsolateInfo;
use crate::sched::{Wait, blocking};

const MAX_BYTES: usize = 128 << 20;
const MAX_URL_BYTES: usize = 4096;
/// The JSON, the parser's buffer and the result together take at most this many times the JSON's size.
const PEAK_FACTOR: usize = 4;

pub enum MapLoadError {
    /// The map is missing, forbidden, malformed or too large.
    Permanent,
    /// Memory or descriptors are short at the moment.
    Temporary,
}

/// The size of the largest map that the isolate may load.
pub fn size_limit(js: &Js) -> usize {
    Budget::of(js).map_or(MAX_BYTES, |budget| MAX_BYTES.min(budget.room() / 4))
}

/// `script` is the module's path or URL, and `map_url` is from its comment.
pub fn load(js: &Js, script: &str, map_url: &str) -> Result<SourceMap, MapLoadError> {
    let script = Url::from_file_path(script).or_else(|()| Url::parse(script)).ok();
    let script = script.filter(|url| url.scheme() == "file");
    if let Ok(inline) = DataUrl::process(map_url) {
        let charge = reserve(js, map_url.len())?;
        let (json, _) = inline.decode_to_vec().map_err(|_| MapLoadError::Permanent)?;
        return SourceMap::parse(&json, script, charge).ok_or(MapLoadError::Permanent);
    }
    let url = script.filter(|_| map_url.len() <= MAX_URL_BYTES).and_then(|script| script.join(map_url).ok());
    let url = url.filter(|url| url.scheme() == "file").ok_or(MapLoadError::Permanent)?;
    let path = url.to_file_path().map_err(|()| MapLoadError::Permanent)?;
    let info = IsolateInfo::of(js);
    let (file, size) = blocking(Wait::File, || -> std::io::Result<_> {
        let file = info.program.loader.open(&path)?;
        let size = file.metadata()?.len() as usize;
        Ok((file, size))
    })?;
    let charge = reserve(js, size)?;
    let (json, _) = blocking(Wait::File, || loader::read_file(file, size))?;
    SourceMap::parse(&json, Some(url), charge).ok_or(MapLoadError::Permanent)
}

/// Charges for parsing a map. No script runs during the parse, so this charge cannot get the isolate stopped. A
/// budget at twice its size would refuse other isolates' allocations, so the total is kept well below that.
fn reserve(js: &Js, size: usize) -> Result<Charge, MapLoadError> {
    if size > size_limit(js) {
        return Err(MapLoadError::Permanent);
    }
    let Some(budget) = Budget::of(js) else { return Ok(Charge::default()) };
    let peak = PEAK_FACTOR * size;
    if budget.memory() + peak > budget.room() / 2 * 3 {
        return Err(MapLoadError::Temporary);
    }
    budget.try_charge(peak).map_err(|_| MapLoadError::Temporary)
}

impl From<std::io::Error> for MapLoadError {
    fn from(error: std::io::Error) -> Self {
        if loader::is_out_of_descriptors(&error) { Self::Temporary } else { Self::Permanent }
    }
}
