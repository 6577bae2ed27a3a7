#!/usr/bin/env bash
# lint.sh lint|format [FILE PATTERN]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/toolchain.sh
source "$root/tools/toolchain.sh"
cd "$root"
require_stage lint
require_python base

sources=$(find include src tests examples benchmarks tools -name '*.[ch]pp' -o -name '*.[ch]' | sort)
if [[ $1 == format ]]; then
  xargs clang-format -i <<<"$sources"
  "$python" -m ruff format --quiet
  exit
fi
xargs clang-format --dry-run --Werror <<<"$sources"
"$python" -m ruff format --quiet --check
"$python" -m ruff check --quiet
"$python" -m mypy
build_reference

bash tools/check_layers.sh

# clang-tidy gets the commands of a unity build, which has it read the headers less often. It is
# pointed at GCC's headers, intrinsics aside.
require_stage all
quietly cmake --preset full -B "$build/lint" -DTANDEM_UNITY=ON
files=$("$python" tools/lint_units.py "$build/lint")
flags=(--quiet -p "$build/lint/units" --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-error)
while read -r folder; do
  [[ $folder =~ /lib/gcc/[^/]+/[^/]+/include(-fixed)?$ ]] || flags+=("--extra-arg=-idirafter$folder")
done < <("$CXX" -xc++ -E -v - </dev/null 2>&1 | sed -n '/^#include </,/^End of/s/^ //p')
flags+=(--extra-arg=-nostdlibinc)
grep -E "${2:-.}" <<<"$files" |
  tr '\n' '\0' | xargs -0 -n 1 -P "$jobs" clang-tidy "--config-file=$root/.clang-tidy" "${flags[@]}" 2>&1 |
  { grep -vE '^[0-9]+ warnings? generated' || true; }
echo "Lint passed."
