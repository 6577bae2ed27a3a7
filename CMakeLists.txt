cmake_minimum_required(VERSION 3.25)
project(tandem VERSION 0.1.0 LANGUAGES CXX)

option(TANDEM_TORCH "Build the LibTorch backend" OFF)
option(TANDEM_PROGRAMS "Build the tandem command" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_EXAMPLES "Build the examples and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_WARNINGS_AS_ERRORS "Fail on any warning in Tandem's own code" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_CXX_EXTENSIONS OFF)
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Threads REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(spdlog 1.10 REQUIRED)
find_package(CLI11 2.1 REQUIRED)

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/kernels.cmake)
include(cmake/presets.cmake)

# Runs a trained policy, and needs only the standard library at run time.
tandem_library(policy
  src/core/fields.cpp
  src/core/json.cpp
  src/core/row_layout.cpp
  src/core/sample.cpp
  src/core/space.cpp
  src/core/system.cpp
  src/core/text.cpp
  src/math/dispatch.cpp
  src/nn/array.cpp
  src/nn/initializers.cpp
  src/nn/inputs.cpp
  src/nn/layers.cpp
  src/nn/optimizers.cpp
  src/nn/plan.cpp
  src/nn/spec.cpp
  src/dense/program.cpp
  src/models/heads.cpp
  src/models/policy.cpp
  src/models/policy_file.cpp
  src/models/tensor_file.cpp)
tandem_add_kernels(tandem_policy)
target_link_libraries(tandem_policy PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Trains, without LibTorch.
tandem_library(tandem
  src/core/schedule.cpp
  src/dense/engine.cpp
  src/memory/replay.cpp
  src/env/cartpole.cpp
  src/env/checker.cpp
  src/env/dispatch.cpp
  src/env/pendulum.cpp
  src/models/action_distribution.cpp
  src/models/actor.cpp
  src/models/distribution_model.cpp
  src/algorithms/agent.cpp
  src/algorithms/collector.cpp
  src/run/config.cpp
  src/run/evaluate.cpp
  src/run/feed.cpp
  src/run/parallel_batch.cpp
  src/run/registry.cpp
  src/run/train.cpp
  src/command/command.cpp
  src/command/config_jobs.cpp
  src/command/json_samples.cpp
  src/command/policy_jobs.cpp
  src/command/progress.cpp)
tandem_embed_presets(tandem_tandem)
target_link_libraries(tandem_tandem
  PUBLIC tandem::policy Threads::Threads
  PRIVATE spdlog::spdlog $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> $<BUILD_INTERFACE:CLI11::CLI11>)
set_source_files_properties(src/command/command.cpp
  PROPERTIES COMPILE_DEFINITIONS TANDEM_VERSION="${PROJECT_VERSION}")

if(TANDEM_TORCH)
  find_package(Torch REQUIRED)
  tandem_library(torch src/torch/array.cpp src/torch/engine.cpp src/torch/graph.cpp)
  target_link_libraries(tandem_torch PUBLIC tandem::tandem torch)
endif()

if(TANDEM_PROGRAMS)
  tandem_executable(tandem_command NAME tandem SOURCES src/command/main.cpp LINK tandem::tandem)
  install(TARGETS tandem_command)
  if(TANDEM_TORCH)
    tandem_executable(tandem_command_torch NAME tandem-torch
      SOURCES src/command/main_torch.cpp LINK tandem::torch)
    install(TARGETS tandem_command_torch)
  endif()
endif()

if(TANDEM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TANDEM_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()
include(cmake/install.cmake)
