#!/usr/bin/env bash
# outside_test.sh WAY BUILD
# Builds and runs a project outside the checkout, which gets Tandem in one of these ways:
#   install       BUILD, installed and then moved
#   archive       BUILD, packed by CPack and unpacked
#   git           FetchContent of the last commit
#   hostile       add_subdirectory, in a build with no exceptions or RTTI and with fast-math
#   vector-flags  add_subdirectory, with AVX2 for the library too, under AddressSanitizer
set -euo pipefail
way=$1 build=$2
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$root"/tests/hosts/outside/* "$root"/examples/{first_program.cpp,run_policy.cpp,c_program.c} .

fail() { echo "FAILED ($way): $1"; exit 1; }
quietly() { "$@" >log 2>&1 || { cat log; fail "$*"; }; }
# tool NAME: as BUILD found it.
tool() { sed -n "s/^set($1 \"\(.*\)\")$/\1/p" "$build"/CMakeFiles/*/CMakeC*Compiler.cmake | head -n 1; }
compile() { quietly cmake --build out --parallel 2 --target "$@"; }
tandem=$build/bin/tandem
flags="" settings=(-DFROM=subdirectory "-DTANDEM_SOURCE=$root")

case $way in
  install)
    quietly cmake --install "$build" --prefix "$scratch/first"
    mv first moved
    ;;
  archive)
    quietly cpack --config "$build/CPackConfig.cmake" -B packed
    mkdir moved && tar -xf packed/tandem-*.tar.gz -C moved --strip-components=1
    ;;
  git) settings=(-DFROM=git "-DTANDEM_SOURCE=$root" "-DTANDEM_COMMIT=$(git -C "$root" rev-parse HEAD)") ;;
  hostile) flags="-fno-exceptions -fno-rtti -ffast-math" ;;
  vector-flags) flags="-mavx2 -mfma -fsanitize=address" ;;
  *) fail "no such way" ;;
esac
if [[ -d moved ]]; then
  settings=("-DCMAKE_PREFIX_PATH=$scratch/moved") tandem=moved/bin/tandem
  if grep -rlF -e "$scratch/first" -e "$root/include" moved --include='*.cmake' --include='*.pc'; then fail "those files name a fixed path"; fi
fi
quietly cmake -S . -B out -G Ninja "${settings[@]}" -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
  "-DCMAKE_CXX_COMPILER=$(tool CMAKE_CXX_COMPILER)" "-DCMAKE_CXX_FLAGS=${CXXFLAGS:-} $flags"

first_program() {
  TIMEFORMAT="$way: the first program builds in %1R s."
  time compile first_program
  out/first_program
  if ldd out/first_program | grep -E 'lib(torch|c10)'; then fail "it links LibTorch"; fi
  "$tandem" eval cartpole.safetensors --env CartPole-v1 | grep -E 'Mean return (500|49.|48.|47[5-9])\.' || fail "it did not learn"
  local added
  added=$(grep '"command".*first_program' out/compile_commands.json | grep -oE ' -[fmWDO][^ ]*' | sort | xargs)
  [[ $added == "-DNDEBUG -O3" ]] || fail "the host is compiled with $added"
}

policy_alone() {
  compile run_policy
  out/run_policy "$1" | xargs | grep -q 'left, push left.*right, push right' || fail "the policy did not run"
  out/run_policy missing 2>log && fail "a missing file was loaded"
  grep -q 'error: cannot read missing' log || fail "a missing file was not reported"
  strip out/run_policy
  echo "$way: a stripped program that runs a policy has $(wc -c <out/run_policy) bytes."
  [[ $(wc -c <out/run_policy) -lt 600000 ]] || fail "that is too large"
  if ldd out/run_policy | grep -vE 'vdso|ld-linux|lib(stdc\+\+|c\+\+|c\+\+abi|unwind|gcc_s|m|c|dl|pthread)\.so'; then fail "it needs more than the standard library"; fi
}

vector_flags() {
  grep -qw avx2 /proc/cpuinfo || { echo "No AVX2 here, so mixed vector flags were not tried."; return; }
  compile plain_host avx2_host
  out/plain_host >plain && out/avx2_host >avx2 || fail "a host with other vector flags failed"
  cmp plain avx2 || fail "the host's vector flags changed the results"
  echo "$way: with either vector flags the action is $(<plain)"
}

case $way in
  install)
    first_program
    policy_alone cartpole.safetensors
    compile crowded
    (ulimit -s 256 && out/crowded >log 2>&1) && [[ ! -s log ]] || { cat log; fail "the crowded host"; }
    vector_flags
    read -ra found < <(PKG_CONFIG_PATH=$(dirname "$(find "$scratch/moved" -name tandem.pc)") pkg-config --cflags --libs tandem)
    quietly "$(tool CMAKE_C_COMPILER)" -std=c99 -pedantic-errors c_program.c "${found[@]}"
    LD_LIBRARY_PATH=$(dirname "$(find "$scratch/moved" -name libtandem_c.so)") ./a.out
    ;;
  archive | git) first_program ;;
  hostile)
    quietly "$tandem" train ppo-cartpole --out run
    policy_alone run/policy.safetensors
    [[ ! -e out/tandem/libtandem.a ]] || fail "the trainer was built too"
    ;;
  vector-flags) vector_flags ;;
esac
