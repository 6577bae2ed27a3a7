# Sourced by ./dev and its helpers, with $root set. Everything here prints to standard error and
# leaves standard input alone, because both belong to the job.

fail() {
  echo "error: $1" >&2
  exit "${2:-1}"
}

jobs=$(getconf _NPROCESSORS_ONLN)
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
preferred=$([[ -n $conda ]] && echo conda || echo system)
toolchain=${TANDEM_TOOLCHAIN:-$preferred}
prefix=$root/.deps/conda
# Objects from two toolchains do not mix, so the one that is not preferred has its own folder.
build=$root/build
[[ $toolchain == "$preferred" ]] || build=$root/build/$toolchain

# A CUDA build of LibTorch has its own folders too. It installs where there is no driver, as on a
# cluster's login node.
cuda=${TANDEM_CUDA:-}
if [[ -n $cuda ]]; then
  [[ $toolchain == conda ]] || fail "TANDEM_CUDA needs conda-forge; for a LibTorch of your own, see tools/cuda_check.sh" 2
  [[ $cuda =~ ^[0-9]+\.[0-9]+$ ]] || fail "TANDEM_CUDA is '$cuda', but must be the CUDA version that nvidia-smi shows, such as 12.9" 2
  prefix=$root/.deps/cuda build=$root/build/cuda
  export CONDA_OVERRIDE_CUDA=$cuda
fi

case $toolchain in
  conda)
    [[ -n $conda ]] || fail "TANDEM_TOOLCHAIN=conda needs micromamba, mamba or conda on the PATH" 2
    export PATH=$prefix/bin:$PATH CC=$prefix/bin/gcc CXX=$prefix/bin/g++
    export CMAKE_PREFIX_PATH=$prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
    ;;
  system) ;;
  *) fail "TANDEM_TOOLCHAIN is '$toolchain', but must be conda or system" 2 ;;
esac

# Arguments for CMake that put ccache before the compilers, where it is installed.
launchers=(-DCMAKE_{C,CXX}_COMPILER_LAUNCHER="$(command -v ccache || true)")

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) || {
    echo "$output" >&2
    fail "$1 failed"
  }
}

conda_packages() {
  local listed
  listed=$(sed -n '/^dependencies:/,$s/^  - //p' "${listing:-$root/environment.yml}")
  [[ -z $cuda || -n ${listing:-} ]] || listed=${listed/libtorch=*cpu\*/libtorch=2.10.0=cuda*}
  if [[ $1 == base ]]; then
    grep -v '# stage:' <<<"$listed"
  else
    sed -n "s/ *# stage: $1\$//p" <<<"$listed"
  fi
}

install_conda_stage() {
  local stamp=$prefix/.tandem-$1 wanted verb=install packages=() package
  wanted=$(conda_packages "$1")
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  # The base's pins go with every stage, so that none of them moves.
  while read -r package; do packages+=("$package"); done < <(sort -u <(conda_packages base) <(echo "$wanted"))
  [[ -d $prefix/conda-meta ]] || verb=create
  echo "Installing from conda-forge into .deps/: ${wanted//$'\n'/ }" >&2
  quietly "$conda" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
  echo "$wanted" >"$stamp"
}

# require_python base|mujoco|peers|web: Python and the tools of the checks, in a folder of their own.
python=$root/.deps/python/bin/python
require_python() {
  [[ -n $conda ]] || fail "the Python tools come from conda-forge; put micromamba, mamba or conda on the PATH"
  local prefix=$root/.deps/python listing=$root/tests/python/environment.yml
  alone install_conda_stage base
  alone install_conda_stage "$1"
}

# Any warning of Doxygen's fails it.
build_reference() {
  require_python base
  rm -rf "$root/build/docs" && mkdir -p "$root/build/docs"
  (cd "$root" && "$root/.deps/python/bin/doxygen" tools/Doxyfile)
}

debian_packages() {
  case $1 in
    base) echo g++ cmake ninja-build libeigen3-dev nlohmann-json3-dev libcli11-dev libspdlog-dev catch2 ;;
    torch) echo libtorch-dev libopenblas0-serial ;;
    mpi) echo libopenmpi-dev openmpi-bin ;;
    all) echo libmujoco-dev libqhull-dev pkg-config ;;
    clang) echo clang libclang-rt-dev ;;
    browser) echo chromium ;;
    aarch64) echo g++-aarch64-linux-gnu qemu-user ;;
    mingw) echo g++-mingw-w64-x86-64-posix wine wine64 ;;
    libc++ | msvc-forms) echo clang-16 libc++-16-dev libc++abi-16-dev ;;
    lint) fail "the lint checks are tied to one version of clang-format and clang-tidy; put micromamba, mamba or conda on the PATH" ;;
  esac
}

install_system_stage() {
  local wanted package missing=() as_root=()
  wanted=$(debian_packages "$1")
  if ! command -v dpkg-query >/dev/null; then
    [[ -n ${TANDEM_TOOLCHAIN:-} ]] && return
    fail "put micromamba, mamba or conda on the PATH. Or install GCC 12+, CMake 3.25+, Ninja, Eigen 3.4+, nlohmann_json, CLI11, spdlog, Catch2 and (for the torch backend and the tests) LibTorch, MPI, MuJoCo and pkg-config yourself, and set TANDEM_TOOLCHAIN=system"
  fi
  for package in $wanted; do
    [[ $(dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
  done
  [[ ${#missing[@]} -eq 0 ]] && return
  if [[ $EUID -ne 0 ]]; then
    sudo -n true 2>/dev/null || fail "run 'sudo apt-get install ${missing[*]}', or put micromamba on the PATH, which needs no root"
    as_root=(sudo -n)
  fi
  echo "Installing Debian's packages: ${missing[*]}" >&2
  quietly "${as_root[@]}" apt-get update
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Runs a command as on a machine without conda-forge.
on_debian() { env -u CC -u CXX -u CMAKE_PREFIX_PATH PATH="${PATH//"$prefix/bin:"/}" TANDEM_TOOLCHAIN=system CI=true "$@"; }

# Holds a lock while the command runs, so that several ./dev can start at once.
alone() {
  mkdir -p "$root/.deps"
  (
    if command -v flock >/dev/null; then flock 9; fi
    "$@"
  ) 9>"$root/.deps/lock"
}

# The stages are base, torch, mpi and lint; and all, which is those two and what the tests and examples use.
require_stage() {
  local stage
  for stage in base $([[ $1 == all ]] && echo torch mpi) "$1"; do alone "install_${toolchain}_stage" "$stage"; done
}

# A part that has once been built stays on.
configure() {
  local cache=$build/CMakeCache.txt part value settings=()
  for part in TORCH:torch MPI:mpi MUJOCO:all; do
    value=OFF
    [[ $1 == all || $1 == "${part#*:}" ]] || grep -qs "^TANDEM_${part%:*}:BOOL=ON" "$cache" && value=ON
    settings+=("-DTANDEM_${part%:*}=$value")
  done
  [[ -z $cuda ]] || settings+=("-DTANDEM_LIBTORCH=$prefix")
  local strict=OFF
  [[ ${CI:-} == true ]] || grep -qs '^TANDEM_WARNINGS_AS_ERRORS:BOOL=ON' "$cache" && strict=ON
  settings+=("-DTANDEM_WARNINGS_AS_ERRORS=$strict" "-DTANDEM_UNITY=${TANDEM_UNITY:-ON}" "${launchers[@]}")
  local stamp=$build/.configured wanted="$toolchain ${settings[*]}"
  [[ -f $build/build.ninja && -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  quietly cmake -S "$root" -B "$build" --preset dense "${settings[@]}"
  echo "$wanted" >"$stamp"
}

compile() {
  cmake --build "$build" --parallel "$jobs" --target "$@" </dev/null |
    { grep --line-buffered -vE '^ninja: no work to do|Re-checking globbed' || true; } >&2
}

# build_targets base|torch|mpi|all TARGET...
build_targets() {
  require_stage "$1"
  alone configure "$1"
  alone compile "${@:2}"
}
