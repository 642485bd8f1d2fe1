//! Links the binary so that it starts sooner, on Linux with glibc. The library is not affected.

use std::process::{Command, Stdio};
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=link/order.ld");
    let target = |part: &str| variable(&format!("CARGO_CFG_TARGET_{part}"));
    if target("OS") != "linux" || target("ENV") != "gnu" || target("FEATURE").contains("crt-static") {
        return;
    }
    let arguments = [
        // A position-independent hook spends a good part of its life patching some 20,000 pointers. Libraries, the
        // stack and the heap are still placed at random.
        "-no-pie",
        // With the unwinder inside, there is one shared library less to load.
        "-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state",
        // Left to itself, the linker spreads the few functions that a call needs over most of the file's pages.
        &format!("-T{}/link/order.ld", variable("CARGO_MANIFEST_DIR")),
    ];
    for argument in arguments.into_iter().filter(|argument| links_with(argument)) {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Whether this build's linker takes `argument` for an empty program. The binary works without any of them.
fn links_with(argument: &str) -> bool {
    let (folder, flags) = (variable("OUT_DIR"), variable("CARGO_ENCODED_RUSTFLAGS"));
    let source = format!("{folder}/empty.rs");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args([&source, "--out-dir", &folder, "--target", &variable("TARGET"), &format!("-Clink-arg={argument}")])
        .args(flags.split('\x1f').filter(|flag| !flag.is_empty()))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .stderr(Stdio::null());
    fs::write(source, "fn main() {}").is_ok() && rustc.status().is_ok_and(|status| status.success())
}
