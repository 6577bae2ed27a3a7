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

# score GROUPS PATTERN COMMAND...: the rows of tools/scores.txt. Their runs stay in build/scores.
score() {
  require_python base
  "$python" tools/scores.py "$build/scores" "$1" --only "$2" --jobs "$jobs" -- "${@:3}"
}

verify_scores() {
  build_targets base tandem_command
  require_python mujoco
  TANDEM_PYTHON=$python score presets,gymnasium,defaults,features,networks "${1:-}" "$tandem"
}

# require_tasks NAME PACKAGE...: installs them from PyPI, for a Python of that name in $tasks.
require_tasks() {
  require_python base
  tasks=$root/.deps/$1
  [[ -d $tasks ]] || "$python" -m venv "$tasks"
  quietly "$tasks/bin/pip" install "${@:2}"
}

verify_games() {
  build_targets base tandem_command benchmark_games
  require_tasks games gymnasium==1.2.3 pettingzoo==1.28.0 mpe2==1.2.0
  [[ $# -gt 0 ]] || "$build/bin/benchmark_games" || fail "self-play has under 70% of a single agent's steps a second"
  TANDEM_PYTHON=$tasks/bin/python score games,pettingzoo "${1:-}" "$tandem"
}

verify_imitation() {
  build_targets base tandem_command
  [[ $# -gt 0 && $* != *teacher* ]] || build_targets all example_quadruped
  require_tasks games gymnasium==1.2.3
  "$tasks/bin/python" tools/imitation_scores.py "$scratch" "$@"
}

# Each run that is done is kept, so it goes on after an interruption. Remove build/scores/auto-* to start afresh.
verify_auto() {
  build_targets base benchmark_units
  require_tasks tasks gymnasium==1.2.3 box2d==2.3.10 pygame==2.6.1 mujoco==4.2.0 imageio minatar==1.0.15 minigrid==3.3.0
  TANDEM_PYTHON=$tasks/bin/python "$python" tools/scores.py "$build/scores" \
    auto-units,auto-ppo,auto-any,auto-aside,auto-ablations,auto-costs \
    --only "${1:-}" --jobs "$jobs" --resume -- "$build/bin/benchmark_units"
}

verify_torch-scores() {
  build_targets torch tandem_command tandem_command_torch example_first_program_torch
  score torch "${1:-}" "$tandem"
  [[ $# -eq 0 ]] || return 0
  (cd "$scratch" && OMP_NUM_THREADS=1 "$build/bin/example_first_program_torch")
  "$tandem" eval "$scratch/cartpole.safetensors" --env CartPole-v1 | awk '{ print } END { exit !($3 >= 475) }' ||
    fail "the first program did not learn on LibTorch"
}

# Prints the performance page's figures. It fails on what does not depend on a quiet machine.
verify_speed() {
  build_targets base tandem_command benchmark_cliffs benchmark_scaling benchmark_time_to_score benchmark_memory
  "$tandem" bench --repeats 5 | tee "$scratch/bench"
  awk '/ MB$/ { ++rows; if ($(NF - 1) >= 30) large = 1 } END { exit large || rows != 5 }' "$scratch/bench" || fail "a workload took over 30 MB"
  "$tandem" bench --repeats 5 --threads 2
  "$build/bin/benchmark_cliffs"
  "$build/bin/benchmark_time_to_score"
  TIMEFORMAT='tandem list takes %R s.'
  time "$build/bin/benchmark_memory" "$tandem" list | awk 'END { print "tandem list holds " $1 " MB."; exit !($1 < 20) }'
  "$build/bin/benchmark_scaling" || fail "something takes more than 13 times as long at ten times the size"
}

# workloads [COMMIT] [ARGS OF workloads.py]. The commit is built in build/other/, to compare with.
verify_workloads() {
  local other=() commit
  build_targets base benchmark_workloads benchmark_memory
  require_python base
  if [[ $# -gt 0 && $1 != -* ]]; then
    commit=$(git rev-parse --quiet --verify "$1^{commit}") || fail "'$1' is not a commit" 2
    shift
    other=(--other "$build/other/$commit/build")
    require_stage torch
    mkdir -p "$build/other/$commit/source"
    git archive "$commit" | tar --extract --directory "$build/other/$commit/source"
    quietly cmake -S benchmarks/workloads -B "${other[1]}" -G Ninja -DCMAKE_BUILD_TYPE=Release \
      "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG" "-DTANDEM_SOURCE=$build/other/$commit/source" "${launchers[@]}"
    quietly cmake --build "${other[1]}" --parallel "$jobs"
  fi
  "$python" tools/workloads.py "$build" "${other[@]}" "$@"
}

verify_networks() {
  build_targets torch benchmark_workloads_torch benchmark_memory benchmark_c_file benchmark_entities
  local config backend
  echo "Workload, then the best seconds of three runs and the MB: on the dense backend, and on LibTorch."
  for config in benchmarks/workloads/{lstm,gru,grid,screen}.json; do
    for backend in dense torch dense torch dense torch; do
      OMP_NUM_THREADS=1 "$build/bin/benchmark_memory" "$build/bin/benchmark_workloads_torch" train "$config" --backend $backend \
        --out "$(mktemp -d -p "$scratch")" --json 2>/dev/null | sed -E 's/.*"train_seconds":([^,]*).*/\1/' | xargs echo $backend
    done | awk -v name="$(basename "$config" .json)" '
      !($1 in time) || $2 < time[$1] { time[$1] = $2; held[$1] = $3 }
      END { printf "%s %.2f %.0f %.2f %.0f\n", name, time["dense"], held["dense"], time["torch"], held["torch"]
            exit !(time["dense"] < time["torch"] && held["dense"] <= held["torch"]) }' ||
      fail "the dense backend is slower than LibTorch, or holds more memory"
  done
  (cd "$scratch" && TANDEM_KERNELS=baseline "$build/bin/benchmark_c_file" "${CC:-cc}") || fail "the C file takes over four times as long as the policy"
  "$build/bin/benchmark_entities" || fail "a list of entities did not beat a flat vector"
}

verify_embedding() {
  build_targets all benchmark_policy benchmark_background example_game_loop example_mujoco example_quadruped
  "$build/bin/benchmark_policy" || fail "a policy acts too slowly"
  "$build/bin/benchmark_background" || fail "acting beside a background learner is too slow"
  for mode in background timed; do
    echo "The game loop, $mode:"
    "$build/bin/example_game_loop" $mode 1800 | tee "$scratch/game"
    grep -q 'missed: 0 of' "$scratch/game" || fail "the game loop missed a frame"
  done
  score mujoco "" "$build/bin/example_mujoco"
  "$build/bin/example_quadruped" train examples/mujoco/quadruped.json --seed 1001 --out "$scratch/quadruped" --json | tee "$scratch/robot"
  grep -qE '"success":(0\.9|1\.0)' "$scratch/robot" || fail "the quadruped succeeds in under 90% of its episodes"
}

# Further arguments go to pytest.
verify_bridges() {
  build_targets torch tandem_command tandem_command_torch
  require_python base
  TANDEM=$tandem "$python" -m pytest --quiet -m 'not long' "$@"
}

verify_peers() {
  build_targets torch tandem_command tandem_command_torch benchmark_bridges
  require_python mujoco
  require_python peers
  command -v chromium >/dev/null || alone install_system_stage browser
  TANDEM=$tandem "$python" -m pytest --quiet --capture=no -m long "$@"
  [[ $# -eq 0 ]] || return 0
  "$build/bin/benchmark_bridges" || fail "metrics take over 2% of a run"
  "$python" benchmarks/bridge.py "$build/bin/benchmark_bridges" || fail "the bridge delivers under 70% of a bare loop's steps"
}

verify_ranks() {
  build_targets mpi tandem_command tandem_command_mpi benchmark_samplers
  local mpiexec=(bash tools/mpiexec.sh mpiexec) benchmark=$build/bin/benchmark_samplers pause samplers
  jobs=1 score ranks "${1:-}" "${mpiexec[@]}" -n 3 "$tandem"
  [[ $# -eq 0 ]] || return 0
  "$benchmark"
  echo "Microseconds a step, samplers, and steps a second from threads and from ranks:"
  for pause in 5000 500 50; do
    for samplers in 1 4 16; do
      echo "$pause $samplers $("$benchmark" $pause $samplers) $("${mpiexec[@]}" -n $((samplers + 1)) "$benchmark" $pause)"
    done
  done | tee "$scratch/samplers"
  awk 'NR == 1 { threads = $3; ranks = $4 } NR == 3 { exit !($3 >= 14 * threads && $4 >= 14 * ranks && ranks > 0) }' "$scratch/samplers" ||
    fail "16 samplers deliver under 14 times the steps of one"
}

verify_debian() { on_debian ./dev test; }

verify_platforms() { bash tools/platforms.sh "$@"; }

# sanitized PRESET CTEST_PATTERN
sanitized() {
  require_stage base
  quietly cmake --preset "$1" -DTANDEM_EXAMPLES=OFF "${launchers[@]}"
  cmake --build "build/$1" --parallel "$jobs"
  ctest --test-dir "build/$1" --output-on-failure --no-tests=error --parallel "$jobs" --tests-regex "$2" --exclude-regex '^host_install$'
}
verify_threads() { sanitized thread-sanitizer '^(platform|export|agent|rollout|run|c|host_plugins)$'; }
verify_memory() { sanitized address-sanitizer .; }

# fuzz [SECONDS [READERS]]. Each reader's corpus and findings stay in build/fuzz/READER.
verify_fuzz() {
  alone install_system_stage base
  alone install_system_stage clang
  quietly on_debian cmake --preset fuzz
  on_debian cmake --build build/fuzz --parallel "$jobs" --target tandem_fuzz
  # shellcheck disable=SC2016
  xargs -n 1 -P "$jobs" sh -c 'mkdir -p "build/fuzz/$1" && cd "build/fuzz/$1" &&
    TANDEM_READER=$1 ../bin/tandem_fuzz corpus -max_total_time="$0" -max_len=32768 -timeout=20 -malloc_limit_mb=512 -rss_limit_mb=3072 2>log
    status=$? && echo "$1: $(tail -n 1 log)" && exit $status' "${1:-600}" <<<"${2:-checkpoint policy config lines demonstrations metrics pipe}" ||
    fail "a reader has a fault; see its log in build/fuzz/"
}

verify_endurance() {
  build_targets base tandem_command
  bash tests/command/kill_test.sh "$tandem" 200
  bash tests/command/soak_test.sh "$tandem" 10000000
}

verify_glitches() {
  build_targets base benchmark_glitches
  "$build/bin/benchmark_glitches" || fail "a glitch moved a median score below every clean run's"
}

# combinations [CASES]
verify_combinations() {
  build_targets torch tests_run tandem_command tandem_command_torch
  require_python base
  export TANDEM_CASES=${1:-3000} TANDEM_POLICIES=$scratch OMP_NUM_THREADS=1
  "$build/bin/tests_run" 'Any combination*'
  TANDEM=$tandem "$python" -m pytest --quiet -k drawn_combinations
}

verify_outside() {
  local way
  build_targets base all
  for way in ${1:-install archive git hostile vector-flags}; do bash tests/hosts/outside_test.sh "$way" "$build"; done | tee "$scratch/outside"
  [[ $(sed -n 's/.*the action is//p' "$scratch/outside" | sort -u | wc -l) -le 1 ]] || fail "the library's vector flags changed the results"
}

parts=(scores auto games imitation torch-scores speed workloads networks embedding bridges peers ranks debian platforms threads memory fuzz glitches combinations endurance outside)
if [[ $# -eq 0 ]]; then
  # Each in a process of its own, so that one failure does not hide the rest.
  failed=()
  for part in "${parts[@]}"; do bash tools/verify.sh "$part" || failed+=("$part"); done
  [[ ${#failed[@]} -eq 0 ]] || fail "these parts failed: ${failed[*]}"
else
  [[ " ${parts[*]} " == *" $1 "* ]] || fail "unknown part '$1'. Choose from: ${parts[*]}" 2
  "verify_$1" "${@:2}"
fi
