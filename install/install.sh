#!/bin/sh
# Installs or upgrades toolsplint and toolsplint-hook in ~/.local/bin, and adds them to the agent harnesses that it finds.
#
# Everything is inside one pair of braces, so nothing runs until the last line has arrived.
{
set -eu

# package.sh puts the address of the release here, in the copy that is published with it.
published_at=''

usage() {
    cat <<'END'
Installs or upgrades toolsplint in ~/.local/bin, and adds it to your agent harnesses.

Usage: install.sh [--project] [--dry-run] [HARNESS...]

  HARNESS     Add it to these only, such as claude-code [default: all that are present]
  --project   Use this project's settings, and not your own
  --dry-run   Fetch or build it in a temporary folder, show what would change, and install nothing
  -h, --help  Show this

From a checkout, it builds that checkout. Otherwise it takes the archive for this machine from the
folder at TOOLSPLINT_RELEASE_URL, or builds from the git URL in TOOLSPLINT_REPO.
END
}

fail() {
    echo "error: $1" >&2
    exit 1
}

download() {
    if command -v curl >/dev/null; then curl -fsSL -o "$2" -- "$1"; else wget -q -O "$2" -- "$1"; fi ||
        fail "cannot download $1"
}

# Each of these three leaves the programs in $work/toolsplint.
from_release() {
    system=$(uname -s | sed 's/Darwin/macos/; s/Linux/linux/')
    case $(ldd --version 2>&1) in
        *musl*) system=linux-musl ;;
    esac
    archive=toolsplint-$system-$(uname -m | sed 's/arm64/aarch64/').tar.gz
    download "${1%/}/$archive" "$work/$archive"
    download "${1%/}/$archive.sha256" "$work/expected"
    actual=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$work/$archive" | cut -c 1-64)
    if [ -z "$actual" ] || [ "$actual" != "$(head -n 1 "$work/expected" | cut -c 1-64)" ]; then
        fail "the checksum of $archive is wrong, so nothing was installed"
    fi
    tar -xzf "$work/$archive" -C "$work"
}

from_checkout() {
    command -v cargo >/dev/null || fail "building toolsplint needs Rust: see https://rustup.rs"
    if [ -f "$1/install/build.sh" ]; then
        sh "$1/install/build.sh" "$work/toolsplint"
    else
        # A version from before toolsplint-hook. With its folder on the PATH, cargo does not tell the user to put it there.
        PATH=$PATH:$work/bin cargo install --locked --root "$work" --path "$1" && mv "$work/bin" "$work/toolsplint"
    fi || fail "the build failed, so nothing was installed"
}

from_git() {
    command -v git >/dev/null || fail "building toolsplint from a URL needs git"
    git clone --quiet -- "$1" "$work/source" || fail "cannot clone TOOLSPLINT_REPO"
    from_checkout "$work/source"
}

# Copies a program to where one step can put it in place, and prints its version.
stage() {
    cp "$work/toolsplint/$1" "$bin/.$1.new"
    chmod 755 "$bin/.$1.new"
    "$bin/.$1.new" --version || fail "the new $1 does not run here, so nothing was installed"
}

main() {
    dry_run='' project=''
    for argument; do
        case $argument in
            -h | --help) usage && return ;;
            --dry-run) dry_run=yes ;;
            --project) project=yes ;;
            -*) fail "there is no option $argument: see --help" ;;
        esac
    done
    bin=${HOME:?}/.local/bin
    work=$(mktemp -d)
    trap 'rm -rf "$work" "$bin/.toolsplint.new" "$bin/.toolsplint-hook.new"' EXIT
    trap 'exit 1' HUP INT TERM

    # Piped, $0 is the shell's name, and a checkout that happens to be nearby is not what was asked for.
    checkout=$(dirname "$0")/..
    if [ "${0##*/}" = install.sh ] && grep -qs '^name = "toolsplint"' "$checkout/Cargo.toml"; then
        from_checkout "$checkout"
    elif [ -n "${TOOLSPLINT_RELEASE_URL:-}" ]; then
        from_release "$TOOLSPLINT_RELEASE_URL"
    elif [ -n "${TOOLSPLINT_REPO:-}" ]; then
        from_git "$TOOLSPLINT_REPO"
    elif [ -n "$published_at" ]; then
        from_release "$published_at"
    else
        fail "set TOOLSPLINT_RELEASE_URL to a release's address or TOOLSPLINT_REPO to a git URL, or run this from a checkout"
    fi

    if [ -n "$dry_run" ]; then
        echo "Would install $("$work/toolsplint/toolsplint" --version) in $bin. Below, $work/toolsplint stands for that folder."
        "$work/toolsplint/toolsplint" install "$@"
        return
    fi

    # Each earlier program is replaced in one step, and only when both new ones run.
    mkdir -p "$bin"
    version=$(stage toolsplint)
    if [ -f "$work/toolsplint/toolsplint-hook" ]; then
        stage toolsplint-hook >/dev/null
        mv -f "$bin/.toolsplint-hook.new" "$bin/toolsplint-hook"
    elif [ -e "$bin/toolsplint-hook" ]; then
        # The incoming version would not know `toolsplint-hook` in the settings, and would add a second hook. So the
        # outgoing one, now alone, turns each into `toolsplint hook`.
        rm "$bin/toolsplint-hook"
        "$bin/toolsplint" install "$@" >/dev/null 2>&1 || true
        echo "This version has no toolsplint-hook. Settings that still name it, such as a project's, need \`toolsplint hook\`."
    fi
    mv -f "$bin/.toolsplint.new" "$bin/toolsplint"
    echo "Installed $version in $bin."

    hooks=''
    if ! "$bin/toolsplint" install "$@"; then
        echo "When that is put right, run: toolsplint install"
    elif [ -z "$project" ]; then
        hooks='The hooks work as they are. '
    fi
    case :$PATH: in
        *:"$bin":*) ;;
        *) echo "${hooks}To run toolsplint yourself, add $bin to your PATH." ;;
    esac
}

main "$@" </dev/null
}
