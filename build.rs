//! Links the binary so that it starts sooner, on Linux with glibc. The library is not affected.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |part: &str| env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    if target("OS") != "linux" || target("ENV") != "gnu" || target("FEATURE").contains("crt-static") {
        return;
    }
    // A position-independent hook spends a good part of its life patching some 20,000 pointers. Libraries, the stack
    // and the heap are still placed at random.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // With the unwinder inside, there is one shared library less to load.
    if has_static_unwinder() {
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state");
    }
}

/// Only a native build with the default linker is asked, since no other is known to be `cc`.
fn has_static_unwinder() -> bool {
    let is_plain = env::var_os("HOST") == env::var_os("TARGET") && env::var_os("RUSTC_LINKER").is_none();
    let answer = is_plain.then(|| Command::new("cc").arg("-print-file-name=libgcc_eh.a").output().ok()).flatten();
    answer.is_some_and(|answer| PathBuf::from(String::from_utf8_lossy(&answer.stdout).trim()).is_file())
}
