#!/usr/bin/env bash
# cuda_check.sh [LIBTORCH [DEVICE]]
# Builds Tandem against any LibTorch, runs the CUDA tests, and times large workloads on the GPU.
#
# LIBTORCH is the folder with its include/ and lib/; by default, that of python3's PyTorch. It also needs
# CMake, a C++20 compiler, and the headers of Eigen and nlohmann_json, but no CUDA toolkit. It installs
# nothing, and builds into build/cuda-check. Without a GPU its status is 77, for skipped.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build/cuda-check
libtorch=${1:-$(python3 -c 'import os, torch; print(os.path.dirname(torch.__file__))')}
device=${2:-cuda}

# Older wheels have libstdc++'s old strings.
flags=
grep -qa __cxx11 "$libtorch/lib/libc10.so" || flags=-D_GLIBCXX_USE_CXX11_ABI=0

cmake -S "$root" -B "$build" -DCMAKE_BUILD_TYPE=Release "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG $flags" \
  -DTANDEM_UNITY=ON -DTANDEM_TORCH=ON "-DTANDEM_LIBTORCH=$libtorch" -DTANDEM_{TESTS,EXAMPLES,COMMAND,INSTALL}=OFF
cmake --build "$build" --target tandem_device_tests benchmark_device --parallel "$(getconf _NPROCESSORS_ONLN)"

if command -v nvidia-smi >/dev/null; then nvidia-smi --query-gpu=name,driver_version --format=csv || true; fi
export OMP_NUM_THREADS=1 MKL_NUM_THREADS=1
"$build/bin/tandem_device_tests" "$device"
for precision in float32 bfloat16; do
  "$build/bin/benchmark_device" "backend=torch device=$device precision=$precision" "$root"/benchmarks/workloads/gpu/*.json
done
