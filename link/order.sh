#!/bin/sh
# Writes link/order.ld anew: the functions that the hook runs for a common call, for the linker to put side by side.
# Needs Linux and valgrind. A stale list makes the hook start more slowly, and does no other harm.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cargo build --locked --release --target-dir target/order \
    --config profile.release.strip=false --config profile.release.package.toolsplint.strip=false
binary=target/order/release/toolsplint

cat >"$work/transcript" <<'END'
{"type":"api-request-shape","shape":{"tools":[{"name":"Other","input_schema":{"type":"object"}}]}}
{"type":"assistant","message":{"usage":{"input_tokens":9}}}
END
for payload in tests/captures/claude-code/*ToolUse.json tests/captures/codex/*ToolUse.Bash.json examples/auto-link.json; do
    sed "s|\"transcript_path\": *\"[^\"]*\"|\"transcript_path\":\"$work/transcript\"|" "$payload" >"$work/payload"
    # The first call makes files that later ones find.
    TOOLSPLINT_HOME=$work/home $binary hook <"$work/payload" >/dev/null
    TOOLSPLINT_HOME=$work/home valgrind --quiet --tool=callgrind --demangle=no --compress-strings=no \
        --callgrind-out-file="$work/trace.%p" $binary hook <"$work/payload" >/dev/null
done

{
    echo '/* Written by order.sh. */'
    echo 'SECTIONS { .text.hook : {'
    # Hashes and numbers change with every build, so they give way to wildcards.
    sed -n 's/^fn=\(_[RZ][^'\'']*\).*/\1/p' "$work"/trace.* |
        sed -E 's/17h[0-9a-f]{16}E.*/17h/; s/\.[0-9]+$//; s/Cs[0-9A-Za-z]+_/Cs*_/g' |
        LC_ALL=C sort -u | sed 's/.*/*(.text.&*)/'
    echo '} } INSERT BEFORE .text;'
} >link/order.ld
