//! A call between tenants, as it travels to the worker process that runs its callee: see `forward.rs`.
//!
//! The call's own URL and headers travel as data. So the caller chooses nothing that the other process's HTTP parser or
//! its routing reads, and the callee gets the same request in either process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use hyper::body::Bytes;

use crate::dispatch::{CallTree, HandlerRequest, Incoming, ServiceCall};

/// The trees of calls that have crossed to or from this process. A cycle that comes back finds its tree here, and so
/// shares a limit with its other calls.
#[derive(Default)]
pub struct ForwardedCalls(Mutex<HashMap<u64, Weak<CallTree>>>);

impl ForwardedCalls {
    /// The most that [`encode`](Self::encode) gives, with room to spare.
    pub const MAX_ENCODED: usize = 512 << 10;

    /// All of a call but its body, as two words. `None` if `request` is not a call.
    pub fn encode(&self, request: &HandlerRequest) -> Option<String> {
        let call = request.call.as_ref()?;
        self.share(&call.tree);
        let json = serde_json::to_vec(call).expect("a call is plain data");
        let words = [json, request.head_of_call()].map(|it| base64_simd::STANDARD.encode_to_string(it));
        Some(words.join(" "))
    }

    /// The reverse of [`encode`](Self::encode).
    pub fn decode(&self, text: &str, body: Incoming) -> Option<HandlerRequest> {
        let bytes = |word| base64_simd::STANDARD.decode_to_vec(word).ok();
        let (call, head) = text.split_once(' ')?;
        let mut call: ServiceCall = serde_json::from_slice(&bytes(call)?).ok()?;
        call.tree = self.share(&call.tree);
        let head = Some(Bytes::from(bytes(head)?)).filter(|_| call.member.is_none());
        HandlerRequest::of_call(call.into(), head.as_ref(), body).ok()
    }

    /// Returns this process's one record of `tree`.
    fn share(&self, tree: &Arc<CallTree>) -> Arc<CallTree> {
        let mut trees = self.0.lock().unwrap();
        if let Some(known) = trees.get(&tree.id).and_then(Weak::upgrade) {
            known.merge(tree);
            return known;
        }
        if trees.len() == trees.capacity() {
            trees.retain(|_, tree| tree.strong_count() > 0);
            // Without spare room, each of the next calls would search the table again.
            let live = trees.len();
            trees.reserve(live);
        }
        trees.insert(tree.id, Arc::downgrade(tree));
        tree.clone()
    }
}
