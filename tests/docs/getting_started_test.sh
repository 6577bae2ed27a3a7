#!/usr/bin/env bash
# getting_started_test.sh BUILD COMPILER
# Runs the commands of docs/getting-started.md as they stand, on an install of BUILD.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
export HOME CXX=$2
cmake --install "$1" --prefix "$HOME/tandem" >/dev/null

# This test stands in for the lines with ./dev, which install and open a shell.
awk '/^```/ { shell = $0 == "```sh"; next } shell && !/^\.\/dev /' "$root/docs/getting-started.md" >"$HOME/commands"
cd "$root"
bash -e "$HOME/commands" | tee "$HOME/printed"

expect() { grep -qE "$1" "$HOME/printed" || { echo "FAILED: nothing printed matches $1"; exit 1; }; }
expect 'Trained for 20000 steps'
expect 'Trained for 100000 steps'
expect 'Mean return 0\.[5-9]'
expect '^At 1.5: gear 1,'
expect '^At -1.5: gear -1,'
expect '^\{"gear":1,"throttle":'
test -s "$HOME/rover/run/report.html" -a -s "$HOME/rover/rover_policy.h"
