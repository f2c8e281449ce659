//! What a developer's browser is told of a request that has failed.

use std::collections::VecDeque;
use std::sync::Mutex;

/// Most errors that are logged fail no request, so nobody takes them.
const KEPT: usize = 256;

/// The latest errors, each with the id of its request.
#[derive(Default)]
pub struct Explanations(Mutex<VecDeque<(u64, String)>>);

impl Explanations {
    pub fn add(&self, request: u64, text: &str) {
        let mut errors = self.0.lock().unwrap();
        if errors.len() == KEPT {
            errors.pop_front();
        }
        errors.push_back((request, text.into()));
    }

    /// All the errors of a request, in order.
    pub fn of(&self, request: u64) -> Option<String> {
        let errors = self.0.lock().unwrap();
        let own: Vec<_> = errors.iter().filter(|(id, _)| *id == request).map(|(_, text)| &**text).collect();
        (!own.is_empty()).then(|| own.join("\n\n"))
    }
}
