//! Links the binary at a fixed address on Linux with glibc.
//!
//! The hook starts before every tool call, and a position-independent one spends a good part of its life patching
//! some 20,000 pointers. Libraries, the stack and the heap are still placed at random.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |part: &str| env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
