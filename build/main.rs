//! Embeds `js/` and the libraries that it uses, and makes the start-up snapshot.

#[cfg(feature = "js")]
#[path = "../src/engine/bootstrap.rs"]
mod bootstrap;
#[cfg(feature = "js")]
mod embed;
#[cfg(feature = "js")]
mod snapshot;
#[cfg(feature = "js")]
#[path = "../src/engine/v8_internals"]
mod v8_internals {
    pub mod startup;
}
#[cfg(feature = "js")]
mod vendor;

fn main() {
    println!("cargo::rerun-if-changed=build");
    #[cfg(feature = "js")]
    println!(
        "cargo::rustc-link-arg=-Wl,--version-script={}/build/private_symbols.map",
        std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it")
    );
    // Native addons are bound to these by name.
    #[cfg(feature = "js")]
    println!("cargo::rustc-link-arg=-Wl,--export-dynamic-symbol=napi_*,--export-dynamic-symbol=node_api_*");
    #[cfg(feature = "js")]
    embed::generate();
}
