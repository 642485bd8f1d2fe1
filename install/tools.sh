# shellcheck shell=sh
# Puts the pinned tools for packaging on the PATH, installing them under $root/target the first time. It is to be sourced.

pinned='maturin==1.17.0'
[ "$(uname -s)" != Linux ] || pinned="$pinned cargo-zigbuild==0.24.1 ziglang==0.17.1"

tools=${root:?}/target/package-tools
PATH=$tools/bin:$tools/Scripts:$PATH
if [ "$(cat "$tools/pinned" 2>/dev/null)" != "$pinned" ]; then
    rm -rf "$tools"
    if command -v python3 >/dev/null; then python3 -m venv "$tools"; else python -m venv "$tools"; fi
    # shellcheck disable=SC2086
    pip install --quiet --disable-pip-version-check $pinned
    echo "$pinned" >"$tools/pinned"
    hash -r
fi
