//! Embeds `js/` and makes the start-up snapshot.

fn main() {}
