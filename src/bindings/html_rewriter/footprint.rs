//! Estimates the memory that one of lol_html's rewriters holds.
//!
//! lol_html has a limit, but does not tell how much of it is used. Its limit also leaves out attributes, the
//! names of open elements, and the counters for `:nth-of-type`.

use std::collections::HashSet;
use std::hash::BuildHasher;

use super::rules::Rule;

const BASE: usize = 16 << 10;
const PER_RULE: usize = 512;
const PER_SELECTOR_BYTE: usize = 128;
const PER_OPEN_ELEMENT: usize = 512;
const PER_ATTRIBUTE: usize = 128;
const PER_TYPE_COUNTER: usize = 192;

pub struct RewriterFootprint {
    fixed: usize,
    /// An open element may keep a note for each step of each selector.
    per_open_element: usize,
    depth: usize,
    /// The bytes for the elements that are open.
    open: usize,
    /// The most attributes that any tag has had. The peak counts because lol_html's buffers never shrink.
    most_attributes: usize,
    /// The hashes of depth and name for which siblings are counted, if a selector may ask for that.
    type_counters: Option<HashSet<u64>>,
}

impl RewriterFootprint {
    pub fn new(rules: &[Rule]) -> Self {
        let selectors = || rules.iter().flat_map(|rule| &rule.selector);
        let selector_bytes: usize = selectors().map(String::len).sum();
        let steps: usize = selectors().map(|selector| selector.split([' ', '\t', '\n', '>']).count()).sum();
        // A selector with an escape may spell `-of-type` in another way.
        let counts_types =
            selectors().any(|text| text.contains('\\') || text.to_lowercase().contains("-of-type"));
        Self {
            fixed: BASE + rules.len() * PER_RULE + selector_bytes * PER_SELECTOR_BYTE,
            per_open_element: PER_OPEN_ELEMENT + 16 * steps,
            depth: 0,
            open: 0,
            most_attributes: 0,
            type_counters: counts_types.then(HashSet::new),
        }
    }

    pub fn bytes(&self) -> usize {
        let counters = self.type_counters.as_ref().map_or(0, HashSet::len);
        self.fixed + self.open + self.most_attributes * PER_ATTRIBUTE + counters * PER_TYPE_COUNTER
    }

    pub fn note_start_tag(&mut self, name: &str, attributes: usize) {
        self.note_attributes(attributes);
        if let Some(counters) = &mut self.type_counters
            && counters.insert(counters.hasher().hash_one((self.depth, name)))
        {
            self.fixed += name.len();
        }
    }

    pub fn note_attributes(&mut self, count: usize) {
        self.most_attributes = self.most_attributes.max(count);
    }

    /// Counts an element as open. Returns the bytes to pass to `leave` when the element ends.
    pub fn enter(&mut self, name: &str) -> usize {
        self.depth += 1;
        self.hold(self.per_open_element + name.len())
    }

    pub fn leave(&mut self, bytes: usize) {
        self.depth -= 1;
        self.release(bytes);
    }

    /// Counts `bytes` of content that lol_html keeps until an element ends. Returns `bytes`.
    pub fn hold(&mut self, bytes: usize) -> usize {
        self.open += bytes;
        bytes
    }

    pub fn release(&mut self, bytes: usize) {
        self.open -= bytes;
    }
}
