//! Recent errors, kept so that `isoproc dev` can show them in the response to a failed request.

use std::collections::VecDeque;
use std::sync::Mutex;

/// How many errors are kept. Most logged errors fail no request and are never read, so the oldest are dropped.
const KEPT: usize = 256;

/// The latest errors, each with the id of its request.
#[derive(Default)]
pub struct RecentErrors(Mutex<VecDeque<(u64, String)>>);

impl RecentErrors {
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
