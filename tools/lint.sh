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

# A folder may include only itself and the groups before it.
layers=(core math nn "dense torch" "memory env" models algorithms run mpi "command c")
for ((i = 0; i < ${#layers[@]}; i++)); do
  for folder in ${layers[i]}; do
    others=$(tr ' ' '\n' <<<"${layers[*]:i}" | grep -vx "$folder" | paste -sd '|' || true)
    if grep -rsnE "#include [\"<](tandem/)?($others)/" "include/tandem/$folder" "src/$folder" | grep .; then
      fail "$folder/ includes a folder that is not above it"
    fi
  done
done
if grep -rnE '#include <(torch|ATen|c10)/' include src | grep -vE '^(include/tandem/torch|src/torch/|src/command/main)'; then
  fail "only the torch backend may include LibTorch"
fi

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
