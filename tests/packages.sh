#!/bin/sh
# Tests the Python and npm packages as they are installed, with each framework's real package and a fake model.
#
#   tests/packages.sh [FOLDER]      (default: packages made now from a debug build)
#
# Needs Rust, Python 3.11 or later, and npm. The AI SDK needs Node.js 22: see crates/node/test.sh.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)

if [ $# -gt 0 ]; then
    dist=$(cd "$1" && pwd)
else
    # shellcheck source=install/tools.sh
    . "$root/install/tools.sh"
    dist=$root/target/dist-debug
    rm -rf "$dist"
    mkdir "$dist"
    # Beside a test, the programs get the features that `cargo test` gives them, so its build is used again.
    cargo build --locked --manifest-path "$root/Cargo.toml" --bins --test it
    for package in python node; do
        TOOLSPLINT_PROFILE=dev "$root/crates/$package/package.sh" "${CARGO_TARGET_DIR:-$root/target}/debug" "$dist"
    done
fi
for package in python node; do
    "$root/crates/$package/test.sh" "$dist"
done
