#!/bin/sh
# Makes this machine's release archive, its checksum, and the install.sh to publish with them.
#
#   install/package.sh [FOLDER]      (default: target/dist)
#
# TOOLSPLINT_RELEASE_URL is the address at which FOLDER will be published, and is stamped into its install.sh.
# TOOLSPLINT_BINARY names a binary to package in place of a fresh build, with the toolsplint-hook that lies beside it.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/target/dist}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out" "$work/toolsplint/completions"
binary=$work/toolsplint/toolsplint
if [ -n "${TOOLSPLINT_BINARY:-}" ]; then
    cp "$TOOLSPLINT_BINARY" "$binary"
    hook=$(dirname "$TOOLSPLINT_BINARY")/toolsplint-hook
    [ ! -f "$hook" ] || cp "$hook" "$work/toolsplint"
else
    "$root/install/build.sh" "$work/toolsplint"
fi
cp "$root/LICENSE" "$root/README.md" "$work/toolsplint"
"$binary" completions bash >"$work/toolsplint/completions/toolsplint.bash"
"$binary" completions zsh >"$work/toolsplint/completions/_toolsplint"
"$binary" completions fish >"$work/toolsplint/completions/toolsplint.fish"

archive=toolsplint-$(uname -s | sed 's/Darwin/macos/; s/Linux/linux/')-$(uname -m | sed 's/arm64/aarch64/').tar.gz
tar -czf "$out/$archive" -C "$work" toolsplint
(cd "$out" && if command -v sha256sum >/dev/null; then sha256sum "$archive"; else shasum -a 256 "$archive"; fi >"$archive.sha256")

ADDRESS=$(printf %s "${TOOLSPLINT_RELEASE_URL:-}" | sed "s/'/%27/g") \
    awk -v quote="'" '/^published_at=/ { $0 = "published_at=" quote ENVIRON["ADDRESS"] quote } 1' \
    "$root/install/install.sh" >"$out/install.sh"
echo "$out/$archive"
