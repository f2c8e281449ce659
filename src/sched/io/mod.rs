//! What wakes a G from outside: sockets and other descriptors, and timers.

pub mod netpoll;
pub mod source;
pub mod timer;
