#!/bin/sh
# Installs the wheel from DIST in an empty folder, and tests what was installed.
#
#   crates/python/test.sh DIST [--bench]
#
# With --bench, it runs the benchmark in place of the type check and the tests. The frameworks need Python 3.11 or later.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
work=$here/../../target/python
dist=$(cd "${1:?usage: crates/python/test.sh DIST [--bench]}" && pwd)
system_python=$(command -v python3 || command -v python)
export PIP_DISABLE_PIP_VERSION_CHECK=1

python_of() {
    if [ -d "$1/Scripts" ]; then echo "$1/Scripts/python"; else echo "$1/bin/python"; fi
}
site_packages() {
    "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
}

if ! cmp -s "$here/tests/requirements.txt" "$work/tools/requirements.txt"; then
    "$system_python" -m venv "$work/tools"
    "$(python_of "$work/tools")" -m pip install --quiet --requirement "$here/tests/requirements.txt"
    cp "$here/tests/requirements.txt" "$work/tools"
fi
tools=$(python_of "$work/tools")
export PYTHONPYCACHEPREFIX="$work/pycache"

empty=$(mktemp -d)
trap 'cd / && rm -rf "$empty"' EXIT
cd "$empty"
"$system_python" -m venv --without-pip venv
python=$(python_of "$empty/venv")
"$tools" -m pip --python "$python" install --quiet --no-index --find-links "$dist" toolsplint
# It must work alone, before the frameworks come into reach.
"$python" -c 'import toolsplint; toolsplint.Tools([])'
site_packages "$tools" >"$(site_packages "$python")/tools.pth"

if [ "${2:-}" = --bench ]; then
    # -P keeps the source, which lies beside the script, off the path.
    "$python" -P "$here/bench.py"
    exit
fi

# The adapters are checked against their frameworks, which only this script installs.
(cd "$here" && "$tools" -m mypy --cache-dir "$work/mypy")
"$python" -m pytest --quiet -p no:cacheprovider "$here/tests"
