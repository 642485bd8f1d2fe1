#!/bin/sh
# Copies the package's source to target/npm, installs the pinned tools there once, and prints that folder.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
work=$(cd "$here/../.." && pwd)/target/npm

mkdir -p "$work"
cd "$work"
rm -rf lib test dist ./*.mjs
cp -R "$here/lib" "$here/test" "$here"/*.mjs "$here"/*.json .
if ! cmp -s package-lock.json node_modules/.installed; then
    npm ci --ignore-scripts --no-audit --no-fund --loglevel error >&2
    cp package-lock.json node_modules/.installed
fi
echo "$work"
