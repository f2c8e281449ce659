//! V8: the platform, isolates, the event loop, limits and module linking.

pub mod native;
