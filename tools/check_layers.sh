#!/usr/bin/env bash
# check_layers.sh [ROOT]: checks the order of the layers that docs/architecture.md describes.
set -euo pipefail
cd "${1:-$(dirname "${BASH_SOURCE[0]}")/..}"

# A folder may include itself and the groups before its own.
layers=(core platform io math nn "dense torch" "memory env" models policy export diagnostics agent drivers
  algorithms rollout "distributed metrics" run config "command c")
most_files=20

status=0
complain() {
  [[ -n $2 ]] || return 0
  printf 'error: %s:\n%s\n' "$1" "$2" >&2
  status=1
}

# These keep version 1's paths includable, so they point at any layer. Only users include them.
forwarding=$(grep -rl '^// Forwarding header' include)
for header in $forwarding; do
  complain "Tandem's own code includes a forwarding header" "$(grep -rnF "\"${header#include/}\"" include src || true)"
done

for ((i = 0; i < ${#layers[@]}; i++)); do
  for folder in ${layers[i]}; do
    allowed=$(tr ' ' '\n' <<<"${layers[*]:0:i} $folder" | grep . | paste -sd '|')
    complain "$folder/ includes a folder that is not above it" "$(
      grep -rsnE '#include ("[a-z_]+|<tandem)/[a-z_/]+\.h' "include/tandem/$folder" "src/$folder" |
        grep -vE "#include [\"<]((tandem/)?($allowed)/|tandem/[a-z]+\.h(pp)?[\">])" | grep -vF -e "$forwarding" -e platform/detail/compiler.hpp || true
    )"
  done
done

complain "a folder has no place among the layers" "$(
  find include/tandem src -mindepth 1 -maxdepth 1 -type d | grep -vE "/($(tr ' ' '|' <<<"${layers[*]}"))$" || true
)"
complain "a folder has over $most_files files, so split it by job" "$(
  find include src -type f -not -path '*/__pycache__/*' -exec dirname {} + | sort | uniq -c | awk "\$1 > $most_files"
)"
complain "only the torch backend may include LibTorch" "$(
  grep -rnE '#include <(torch|ATen|c10)/' include src | grep -vE '^(include/tandem/torch|src/torch/|src/command/main)' || true
)"
complain "one compiler's forms belong in platform/" "$(
  grep -rnE '__builtin_|__attribute__|__declspec|gnu::|\basm\b|__GNUC__|_MSC_VER' include src | grep -vE '^(include/tandem|src)/platform/' || true
)"
complain "a path becomes a string through text(), which gives UTF-8 on Windows too" "$(grep -rnF '.string()' include src || true)"
exit $status
