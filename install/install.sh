#!/bin/sh
# Installs or upgrades toolsplint in ~/.local/bin, and adds it to the agent harnesses that it finds.
#
# From a checkout, it builds that checkout. Otherwise it takes the archive for this machine from the folder at
# TOOLSPLINT_RELEASE_URL, or builds from the git URL in TOOLSPLINT_REPO. Arguments go to `toolsplint install`.
#
# Everything is inside one pair of braces, so nothing runs until the last line has arrived.
{
set -eu

# package.sh puts the address of the release here, in the copy that is published with it.
published_at=''

fail() {
    echo "error: $1" >&2
    exit 1
}

download() {
    if command -v curl >/dev/null; then curl -fsSL -o "$2" -- "$1"; else wget -q -O "$2" -- "$1"; fi ||
        fail "cannot download $1"
}

from_release() {
    archive=toolsplint-$(uname -s | sed 's/Darwin/macos/; s/Linux/linux/')-$(uname -m | sed 's/arm64/aarch64/').tar.gz
    download "${1%/}/$archive" "$work/$archive"
    download "${1%/}/$archive.sha256" "$work/expected"
    actual=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$work/$archive" | cut -c 1-64)
    if [ -z "$actual" ] || [ "$actual" != "$(head -n 1 "$work/expected" | cut -c 1-64)" ]; then
        fail "the checksum of $archive is wrong, so nothing was installed"
    fi
    tar -xzf "$work/$archive" -C "$work"
    built=$work/toolsplint/toolsplint
}

from_source() {
    command -v cargo >/dev/null || fail "building toolsplint needs Rust: see https://rustup.rs"
    # With its folder on the PATH, cargo does not tell the user to put it there.
    PATH=$PATH:$work/bin cargo install --locked --root "$work" "$@" || fail "the build failed, so nothing was installed"
    built=$work/bin/toolsplint
}

main() {
    bin=${HOME:?}/.local/bin
    work=$(mktemp -d)
    trap 'rm -rf "$work" "$bin/.toolsplint.new"' EXIT
    trap 'exit 1' HUP INT TERM

    # Piped, $0 is the shell's name, and a checkout that happens to be nearby is not what was asked for.
    checkout=$(dirname "$0")/..
    if [ "${0##*/}" = install.sh ] && grep -qs '^name = "toolsplint"' "$checkout/Cargo.toml"; then
        from_source --path "$checkout"
    elif [ -n "${TOOLSPLINT_RELEASE_URL:-}" ]; then
        from_release "$TOOLSPLINT_RELEASE_URL"
    elif [ -n "${TOOLSPLINT_REPO:-}" ]; then
        from_source --git "$TOOLSPLINT_REPO" toolsplint
    elif [ -n "$published_at" ]; then
        from_release "$published_at"
    else
        fail "set TOOLSPLINT_RELEASE_URL to a release's address or TOOLSPLINT_REPO to a git URL, or run this from a checkout"
    fi

    # The earlier binary is replaced in one step, and only by one that runs.
    mkdir -p "$bin"
    cp "$built" "$bin/.toolsplint.new"
    chmod 755 "$bin/.toolsplint.new"
    version=$("$bin/.toolsplint.new" --version) || fail "the new binary does not run here, so nothing was installed"
    mv -f "$bin/.toolsplint.new" "$bin/toolsplint"
    echo "Installed $version in $bin."

    "$bin/toolsplint" install "$@" || echo "When that is put right, run: toolsplint install"
    case :$PATH: in
        *:"$bin":*) ;;
        *) echo "The hooks work as they are. To run toolsplint yourself, add $bin to your PATH." ;;
    esac
}

main "$@" </dev/null
}
