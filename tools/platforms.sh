#!/usr/bin/env bash
# platforms.sh [PLATFORM...]: builds each into build/PLATFORM, and runs its tests. None means all.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/toolchain.sh
source "$root/tools/toolchain.sh"
cd "$root"
headers=$root/build/debian-headers
common=(--preset dense -DTANDEM_UNITY=ON -DTANDEM_WARNINGS_AS_ERRORS=ON "${launchers[@]}")

# A cross compiler must not see the rest of /usr/include.
gather_headers() {
  alone install_system_stage base
  mkdir -p "$headers"
  dpkg-query --listfiles libeigen3-dev nlohmann-json3-dev libcli11-dev catch2 lib{spdlog,fmt}-dev libspdlog1.10 libfmt9 |
    grep -E '^/usr/(include|lib|share/(cmake|eigen3))' |
    tar --create --no-recursion --files-from - 2>/dev/null | tar --extract --strip-components=1 --directory "$headers"
}

# build_with TOOLCHAIN CMAKE_ARGS...: all targets, or those in $targets.
build_with() {
  alone install_system_stage "$1"
  quietly on_debian cmake "${common[@]}" -B "build/$1" --toolchain "$root/cmake/toolchains/$1.cmake" \
    "-DCMAKE_PREFIX_PATH=$headers;$(echo "$headers"/lib/*-linux-gnu/cmake)" "${@:2}"
  # shellcheck disable=SC2086
  on_debian cmake --build "build/$1" --parallel "$jobs" --target ${targets:-all}
}
run_tests() { on_debian ctest --test-dir "build/$1" --output-on-failure --no-tests=error --parallel "$jobs" "${@:2}"; }

check_clang() {
  build_with clang
  run_tests clang
}
check_libc++() {
  build_with libc++
  CXXFLAGS=-stdlib=libc++ run_tests libc++ # The tests build outside projects too.
}
# Emulated, the examples would take too long.
check_aarch64() {
  build_with aarch64 -DTANDEM_EXAMPLES=OFF
  run_tests aarch64
}

check_mingw() {
  build_targets base tandem_command
  build_with mingw "-DTANDEM_NATIVE_COMMAND=$build/bin/tandem"
  export WINEPREFIX=$root/build/mingw/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  # One server for all the tests, which would otherwise each wait for its output to close.
  mkdir -p "$WINEPREFIX"
  wineserver --persistent
  trap 'wineserver --kill' EXIT
  wine wineboot --init >build/mingw/wine.log 2>&1
  run_tests mingw
}

check_msvc-forms() {
  targets="tests_math tests_nn" build_with msvc-forms -DTANDEM_EXAMPLES=OFF -DTANDEM_COMMAND=OFF
  run_tests msvc-forms --tests-regex '^(math|nn)$'
}

check_web() {
  local tools=$root/.deps/python/bin folders=(math nn policy)
  build_targets base tandem_command
  require_python web
  command -v chromium >/dev/null || alone install_system_stage browser
  PATH=$tools:$PATH
  # conda-forge pairs Emscripten with an older Binaryen, whose optimiser a link at -O1 does without.
  quietly emcmake cmake "${common[@]}" -B build/web "-DCMAKE_FIND_ROOT_PATH=$headers" "-DEigen3_DIR=$prefix/share/eigen3/cmake" \
    -DCMAKE_EXE_LINKER_FLAGS_RELEASE=-O1
  cmake --build build/web --parallel "$jobs" --target example_web tandem_c "${folders[@]/#/tests_}"
  ctest --test-dir build/web --output-on-failure --no-tests=error --tests-regex "^($(tr ' ' '|' <<<"${folders[*]}"))\$"
  TANDEM=$build/bin/tandem TANDEM_PAGE=$root/build/web/web/index.html "$python" -m pytest --quiet --capture=no tests/python/test_web.py
}

platforms=(clang libc++ aarch64 mingw msvc-forms web)
for platform in "$@"; do
  [[ " ${platforms[*]} " == *" $platform "* ]] || fail "unknown platform '$platform'. Choose from: ${platforms[*]}" 2
done
[[ $# -gt 0 ]] || set -- "${platforms[@]}"
gather_headers
for platform in "$@"; do ("check_$platform"); done
