#!/usr/bin/env bash
# verify.sh [PART [ARGS]]: the checks that take too long for every commit. No part means all.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/toolchain.sh
source "$root/tools/toolchain.sh"
cd "$root"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tandem=$build/bin/tandem

field() { sed -E "s/.*\"$1\":\"?([^,\"}]*).*/\1/"; }

# Prints a Markdown row for each line of tools/scores.txt in that group whose preset matches.
# A bar that starts with < is a control's, which has to stay below it.
# Tuning uses seeds below 200, and these start at 201.
score_table() {
  local group preset bar needed seeds flags words returns passed seconds status=0
  printf '| Preset | Bar | Seeds that meet it | Longest run | Mean return by seed, from 201 |\n|---|---|---|---|---|\n'
  while read -r group preset bar needed seeds flags; do
    [[ $group == "$1" && $preset =~ ${2:-.} ]] || continue
    rm -rf "${scratch:?}"/*
    read -ra words <<<"$flags"
    # shellcheck disable=SC2016
    seq 201 $((200 + seeds)) | xargs -P "$jobs" -I SEED sh -c '"$@" >"$0.json" 2>"$0.log" || cat "$0.log" >&2' \
      "$scratch/SEED" "$tandem" train "$preset" "${words[@]}" --seed SEED --out "$scratch/SEED" --json
    returns=$(cat "$scratch"/*.json | field mean_return)
    seconds=$(cat "$scratch"/*.json | field train_seconds | sort -g | tail -n 1)
    passed=$(awk -v bar="$bar" 'bar ~ /^</ ? $1 < substr(bar, 2) + 0 : $1 >= bar' <<<"$returns" | wc -l)
    printf '| `%s` | %s | %s of %s | %.1f s | %s |\n' "$preset${flags:+ $flags}" "$bar" "$passed" "$seeds" "$seconds" \
      "$(awk '{ printf "%s%.4g", (NR > 1 ? ", " : ""), $1 }' <<<"$returns")"
    [[ $passed -ge $needed ]] || status=1
  done <tools/scores.txt
  [[ $status -eq 0 ]] || fail "a preset reached its bar on too few seeds"
}

verify_scores() {
  build_targets base tandem_command
  score_table dense "$@"
}

verify_torch-scores() {
  build_targets torch tandem_command tandem_command_torch
  score_table torch "$@"
}

# Each workload's best of five against the best peak measured between its runs.
verify_speed() {
  local workload preset work
  build_targets base tandem_command benchmark_peak benchmark_memory
  printf '| Workload | Matrix work | Time | Peak | Share of peak | Memory |\n|---|---|---|---|---|---|\n'
  for workload in bench-ddpg:86 bench-td3:99 bench-sac:139 bench-ppo:37 bench-dqn:841; do
    preset=${workload%:*} work=${workload#*:}
    for _ in 1 2 3 4 5; do
      rm -rf "$scratch/run"
      "$build/bin/benchmark_memory" "$tandem" train "$preset" --out "$scratch/run" --json 2>/dev/null >"$scratch/out"
      echo "$(head -n 1 "$scratch/out" | field train_seconds) $(tail -n 1 "$scratch/out") $("$build/bin/benchmark_peak")"
    done | awk -v preset="$preset" -v work="$work" '
      NR == 1 || $1 < time { time = $1 }
      $2 > memory { memory = $2 }
      $3 > peak { peak = $3 }
      END {
        share = work / time / peak
        printf "| `%s` | %d GFLOP | %.2f s | %.0f GFLOP/s | %.0f%% | %.1f MB |\n", preset, work, time, peak, 100 * share, memory
        exit !(NR == 5 && share >= 0.5 && memory < 30)
      }' || fail "$preset is below half of the peak or over 30 MB"
  done
}

verify_debian() { env -u CXX -u CMAKE_PREFIX_PATH PATH="${PATH//"$prefix/bin:"/}" TANDEM_TOOLCHAIN=system CI=true ./dev test; }

# sanitized PRESET CTEST_PATTERN
sanitized() {
  require_stage base
  quietly cmake --preset "$1" -DTANDEM_EXAMPLES=OFF
  cmake --build "build/$1" --parallel "$jobs"
  ctest --test-dir "build/$1" --output-on-failure --no-tests=error --parallel "$jobs" --tests-regex "$2"
}
verify_threads() { sanitized thread-sanitizer '^run$'; }
verify_memory() { sanitized address-sanitizer .; }

# The first program, built outside the checkout against an install.
verify_outside() {
  ./dev install "$scratch/prefix" >/dev/null
  cp examples/first_program.cpp tests/outside/CMakeLists.txt "$scratch"
  quietly cmake -S "$scratch" -B "$scratch/build" -G Ninja -DCMAKE_BUILD_TYPE=Release "-DCMAKE_PREFIX_PATH=$scratch/prefix"
  TIMEFORMAT='The first program compiles and links in %1R s.'
  time quietly cmake --build "$scratch/build"
  (cd "$scratch" && build/first_program)
  "$scratch/prefix/bin/tandem" eval "$scratch/cartpole.safetensors" --env CartPole-v1 --json | field mean_return |
    awk '{ print "Its policy scores " $1 "." } END { exit !($1 >= 475) }'
}

parts=(scores torch-scores speed debian threads memory outside)
if [[ $# -eq 0 ]]; then
  for part in "${parts[@]}"; do "verify_$part"; done
else
  [[ " ${parts[*]} " == *" $1 "* ]] || fail "unknown part '$1'. Choose from: ${parts[*]}" 2
  "verify_$1" "${@:2}"
fi
