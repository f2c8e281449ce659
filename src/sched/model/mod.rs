//! Model checks.

pub mod deque {}
