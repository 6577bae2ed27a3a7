cmake_minimum_required(VERSION 3.25)
project(tandem VERSION 1.0.0 DESCRIPTION "Deep reinforcement learning for C++ simulators" LANGUAGES CXX)

option(TANDEM_TORCH "Build the LibTorch backend" OFF)
set(TANDEM_LIBTORCH "" CACHE PATH "A folder with LibTorch's include/ and lib/, to use without its CMake package")
option(TANDEM_MPI "Build tandem::mpi" OFF)
option(TANDEM_COMMAND "Build the tandem command, and run_command" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_EXAMPLES "Build the examples and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_MUJOCO "Build the MuJoCo example" OFF)
option(TANDEM_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_INSTALL "Add Tandem's install rules" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_WARNINGS_AS_ERRORS "Fail on any warning in Tandem's own code" OFF)
option(TANDEM_UNITY "Compile the larger folders as one file each, which is quicker from scratch" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_CXX_EXTENSIONS OFF)
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(TANDEM_TESTS OR TANDEM_EXAMPLES)
  enable_language(C)
endif()
if(TANDEM_INSTALL)
  include(GNUInstallDirs)
endif()

include(cmake/targets.cmake)
include(cmake/kernels.cmake)
include(cmake/embed.cmake)

find_package(Threads REQUIRED)
tandem_require(Eigen3::Eigen Eigen3 NO_MODULE)
tandem_require(nlohmann_json::nlohmann_json nlohmann_json 3.11)

# Runs a trained policy, and needs only the standard library at run time.
tandem_library(policy
  src/core/fields.cpp
  src/core/files.cpp
  src/core/json.cpp
  src/core/json_parser.cpp
  src/core/random.cpp
  src/core/row_layout.cpp
  src/core/sample.cpp
  src/core/space.cpp
  src/core/system.cpp
  src/core/system_$<IF:$<PLATFORM_ID:Windows>,windows,posix>.cpp
  src/core/tensor_file.cpp
  src/core/text.cpp
  src/math/dispatch.cpp
  src/math/row_kernels.cpp
  src/nn/inputs.cpp
  src/nn/layers.cpp
  src/nn/parameter.cpp
  src/nn/plan.cpp
  src/nn/spec.cpp
  src/dense/row_program.cpp
  src/models/heads.cpp
  src/models/policy.cpp
  src/models/policy_data.cpp
  src/models/policy_file.cpp
  src/models/policy_spec_json.cpp)
tandem_add_kernels(tandem_policy row_kernels src/math/kernels/row_table.cpp)
# Reading a file is most of this library's code, and little of its time.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES sanitize)
  set_source_files_properties(src/core/json.cpp src/core/json_parser.cpp src/core/space.cpp src/core/tensor_file.cpp
    src/nn/layers.cpp src/nn/plan.cpp src/nn/spec.cpp src/models/policy_file.cpp src/models/policy_spec_json.cpp
    PROPERTIES COMPILE_OPTIONS $<$<AND:$<CXX_COMPILER_ID:GNU,Clang,AppleClang>,$<NOT:$<CONFIG:Debug>>>:-Os>)
endif()
target_link_libraries(tandem_policy PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Trains, without LibTorch.
tandem_library(tandem
  src/core/archive_file.cpp
  src/core/loose_json.cpp
  src/core/schedule.cpp
  src/core/spaces_json.cpp
  src/core/team.cpp
  src/core/text_lines.cpp
  src/core/child_process_$<IF:$<PLATFORM_ID:Windows>,windows,posix>.cpp
  src/math/kernels.cpp
  src/nn/array.cpp
  src/nn/initializers.cpp
  src/nn/optimizers.cpp
  src/dense/engine.cpp
  src/dense/program.cpp
  src/memory/replay.cpp
  src/env/acrobot.cpp
  src/env/cartpole.cpp
  src/env/checker.cpp
  src/env/dispatch.cpp
  src/env/mountain_car.cpp
  src/env/pendulum.cpp
  src/env/pipe_channel.cpp
  src/env/process.cpp
  src/models/action_distribution.cpp
  src/models/actor.cpp
  src/models/c_helpers.cpp
  src/models/c_source.cpp
  src/models/distribution_model.cpp
  src/models/export_header.cpp
  src/models/export_onnx.cpp
  src/models/onnx_graph.cpp
  src/models/probe.cpp
  src/models/weights_file.cpp
  src/algorithms/agent.cpp
  src/algorithms/agent_core.cpp
  src/algorithms/checkpoint.cpp
  src/algorithms/collector.cpp
  src/algorithms/demand.cpp
  src/run/background.cpp
  src/run/checkpointer.cpp
  src/run/config.cpp
  src/run/distributed.cpp
  src/run/environment_choice.cpp
  src/run/environment_pool.cpp
  src/run/evaluate.cpp
  src/run/event_files.cpp
  src/run/feed.cpp
  src/run/fleet.cpp
  src/run/lockstep_feed.cpp
  src/run/metrics_csv.cpp
  src/run/metrics_writer.cpp
  src/run/parallel_batch.cpp
  src/run/party.cpp
  src/run/rank_samplers.cpp
  src/run/recorder.cpp
  src/run/registry.cpp
  src/run/replicas.cpp
  src/run/setting.cpp
  src/run/train.cpp
  src/run/train_options.cpp
  src/command/json_samples.cpp)
set_target_properties(tandem_tandem PROPERTIES OUTPUT_NAME tandem)
tandem_add_kernels(tandem_tandem kernels src/math/kernels/table.cpp)
tandem_embed(tandem_tandem presets/*.json src/env/*.py src/command/page/*)
target_link_libraries(tandem_tandem
  PUBLIC tandem::policy Threads::Threads
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The C interface. It exports nothing else, so it cannot clash with a host's own C++.
tandem_library(c SHARED src/c/agent.cpp src/c/boundary.cpp src/c/policy.cpp)
target_link_libraries(tandem_c PRIVATE tandem::tandem nlohmann_json::nlohmann_json)
set_target_properties(tandem_c PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
if(NOT APPLE)
  target_link_options(tandem_c PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/c/exports.map)
endif()

if(TANDEM_TORCH)
  include(cmake/libtorch.cmake)
  tandem_library(torch src/torch/array.cpp src/torch/engine.cpp src/torch/graph.cpp src/run/torch_agents.cpp)
  target_link_libraries(tandem_torch PUBLIC tandem::tandem torch)
  if(PROJECT_IS_TOP_LEVEL) # Not with the other tests, since tools/cuda_check.sh needs no Catch2.
    tandem_executable(tandem_device_tests SOURCES tests/cuda/device_tests.cpp LINK tandem::torch)
    set_target_properties(tandem_device_tests PROPERTIES EXCLUDE_FROM_ALL ON)
    target_compile_options(tandem_device_tests PRIVATE -O0)
  endif()
endif()

if(TANDEM_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  tandem_require(MPI::MPI_CXX MPI 3.0 COMPONENTS CXX)
  tandem_library(mpi src/mpi/mpi.cpp)
  target_link_libraries(tandem_mpi PUBLIC tandem::tandem MPI::MPI_CXX)
endif()

if(TANDEM_COMMAND)
  tandem_require(CLI11::CLI11 CLI11 2.1)
  add_library(tandem_jobs OBJECT
    src/command/bench_job.cpp
    src/command/command.cpp
    src/command/config_jobs.cpp
    src/command/curves.cpp
    src/command/folder_run.cpp
    src/command/policy_jobs.cpp
    src/command/progress.cpp
    src/command/report.cpp
    src/command/run_folder.cpp
    src/command/seeds_job.cpp
    src/command/signals.cpp
    src/command/train_job.cpp)
  tandem_library_code(tandem_jobs)
  target_include_directories(tandem_jobs PRIVATE include)
  target_link_libraries(tandem_jobs PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
  # None of a run's time is spent here, and optimising it fully takes a minute.
  target_compile_options(tandem_jobs PRIVATE $<$<AND:$<CXX_COMPILER_ID:GNU,Clang,AppleClang>,$<NOT:$<CONFIG:Debug>>>:-Og>)
  target_sources(tandem_tandem PRIVATE $<TARGET_OBJECTS:tandem_jobs>)
  tandem_command()
  if(TANDEM_TORCH)
    tandem_command(torch)
  endif()
  if(TANDEM_MPI)
    tandem_command(mpi)
  endif()
  if(TANDEM_MPI AND TANDEM_TORCH)
    tandem_command(mpi torch)
  endif()
endif()

if(TANDEM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TANDEM_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL) # ./dev verify builds them, and ./dev lint checks them.
endif()
if(TANDEM_INSTALL)
  include(cmake/install.cmake)
endif()
