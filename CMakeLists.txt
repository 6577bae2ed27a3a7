cmake_minimum_required(VERSION 3.25)
project(tandem VERSION 2.0.0 DESCRIPTION "Deep reinforcement learning for C++ simulators" LANGUAGES CXX)

option(TANDEM_TORCH "Build the LibTorch backend" OFF)
set(TANDEM_LIBTORCH "" CACHE PATH "A folder with LibTorch's include/ and lib/, to use without its CMake package")
option(TANDEM_MPI "Build tandem::mpi" OFF)
include(CMakeDependentOption)
cmake_dependent_option(TANDEM_COMMAND "Build the tandem command, and run_command" ${PROJECT_IS_TOP_LEVEL} "NOT EMSCRIPTEN" OFF)
option(TANDEM_EXAMPLES "Build the examples and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_MUJOCO "Build the MuJoCo example" OFF)
option(TANDEM_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_INSTALL "Add Tandem's install rules" ${PROJECT_IS_TOP_LEVEL})
option(TANDEM_WARNINGS_AS_ERRORS "Fail on any warning in Tandem's own code" OFF)
option(TANDEM_UNITY "Compile each folder as one file, which is quicker from scratch" OFF)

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
if(MINGW)
  enable_language(RC)
endif()
if(TANDEM_INSTALL)
  include(GNUInstallDirs)
endif()

include(cmake/compiler.cmake)
include(cmake/windows.cmake)
include(cmake/targets.cmake)
include(cmake/kernels.cmake)
include(cmake/embed.cmake)

if(NOT EMSCRIPTEN) # There threads are the host's choice, for its whole build.
  find_package(Threads REQUIRED)
endif()
tandem_require(Eigen3::Eigen Eigen3 NO_MODULE)
if(EMSCRIPTEN AND Eigen3_VERSION AND Eigen3_VERSION VERSION_LESS 5)
  message(FATAL_ERROR "With Emscripten, Tandem needs Eigen 5, and has found ${Eigen3_VERSION}")
endif()
tandem_require(nlohmann_json::nlohmann_json nlohmann_json 3.11)

# Runs a trained policy, and needs only the standard library at run time.
set(policy_sources
  src/core/fields.cpp
  src/core/random.cpp
  src/core/sample.cpp
  src/core/text.cpp
  src/platform/processor.cpp
  src/platform/system.cpp
  src/platform/system_${TANDEM_SYSTEM}.cpp
  src/io/files.cpp
  src/math/dispatch.cpp
  src/math/row_kernels.cpp
  src/nn/inputs.cpp
  src/nn/parameter.cpp
  src/nn/row_layout.cpp
  src/dense/row_program.cpp
  src/models/heads.cpp
  src/policy/policy.cpp
  src/policy/policy_data.cpp
  src/policy/sampling.cpp)
# Reading a file is most of this library's code, and little of its time.
set(policy_reader_sources
  src/core/read_real.cpp
  src/core/space.cpp
  src/platform/control_groups.cpp
  src/io/json.cpp
  src/io/json_parser.cpp
  src/io/tensor_file.cpp
  src/nn/embedders.cpp
  src/nn/graph_builder.cpp
  src/nn/layers.cpp
  src/nn/plan.cpp
  src/nn/spec.cpp
  src/dense/placement.cpp
  src/dense/row_lowering.cpp
  src/policy/policy_file.cpp
  src/policy/policy_spec_json.cpp)
tandem_objects(tandem_policy_reader size ${policy_reader_sources})
tandem_library(policy ${policy_sources} $<TARGET_OBJECTS:tandem_policy_reader>)
tandem_add_kernels(tandem_policy row_kernels src/math/kernels/row_table.cpp)

# Trains, without LibTorch. It has what is left of these folders.
tandem_glob(training_sources core platform io io/samples math nn dense dense/steps memory env env/games env/process models policy export diagnostics agent drivers
  algorithms rollout rollout/games distributed metrics run run/evaluation run/games config)
list(REMOVE_ITEM training_sources ${policy_sources} ${policy_reader_sources}
  src/distributed/mpi.cpp src/config/mpi_registration.cpp src/config/torch_agents.cpp)
tandem_library(tandem ${training_sources})
set_target_properties(tandem_tandem PROPERTIES OUTPUT_NAME tandem)
tandem_add_kernels(tandem_tandem kernels src/math/kernels/table.cpp)
tandem_add_kernels(tandem_tandem layer_kernels src/math/kernels/layer_table.cpp)
tandem_add_kernels(tandem_tandem distribution_kernels src/math/kernels/distribution_table.cpp)
tandem_add_kernels(tandem_tandem bfloat16_kernels src/math/kernels/bfloat16_table.cpp ${TANDEM_KERNEL_FLAGS_bfloat16})
tandem_embed(tandem_tandem presets/*.json src/env/python/*.py src/command/report/page/*)
target_link_libraries(tandem_tandem
  PUBLIC tandem::policy $<TARGET_NAME_IF_EXISTS:Threads::Threads>
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The C interface. It exports nothing else, so it cannot clash with a host's own C++. A web page has
# no shared libraries.
set(c_sources src/c/agent.cpp src/c/boundary.cpp src/c/demonstrations.cpp src/c/policy.cpp)
if(EMSCRIPTEN)
  tandem_library(c ${c_sources})
else()
  tandem_library(c SHARED ${c_sources})
endif()
target_link_libraries(tandem_c PRIVATE tandem::tandem $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_target_properties(tandem_c PROPERTIES VERSION 1.1.0 SOVERSION 1)
if(WIN32)
  tandem_windows_library(tandem_c)
elseif(APPLE)
  target_link_options(tandem_c PRIVATE LINKER:-exported_symbol,_tandem_*)
elseif(NOT EMSCRIPTEN)
  target_link_options(tandem_c PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/c/exports.map)
endif()

if(TANDEM_TORCH)
  include(cmake/libtorch.cmake)
  tandem_glob(torch_sources torch)
  tandem_library(torch ${torch_sources} src/config/torch_agents.cpp)
  target_link_libraries(tandem_torch PUBLIC tandem::tandem torch)
  if(PROJECT_IS_TOP_LEVEL) # Not with the other tests and benchmarks, since tools/cuda_check.sh needs no Catch2.
    tandem_executable(tandem_device_tests LINK tandem::torch nlohmann_json::nlohmann_json
      SOURCES tests/cuda/main.cpp tests/cuda/algorithms.cpp tests/cuda/networks.cpp)
    tandem_executable(benchmark_device LINK tandem::torch SOURCES benchmarks/device.cpp)
    target_compile_definitions(benchmark_device PRIVATE TANDEM_WITH_TORCH)
    set_target_properties(tandem_device_tests benchmark_device PROPERTIES EXCLUDE_FROM_ALL ON)
    target_include_directories(tandem_device_tests PRIVATE tests)
    target_compile_definitions(tandem_device_tests PRIVATE TANDEM_TEST_TORCH TANDEM_ROOT="${PROJECT_SOURCE_DIR}")
    target_compile_options(tandem_device_tests PRIVATE ${TANDEM_OPTIMIZE_nothing})
  endif()
endif()

if(TANDEM_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  tandem_require(MPI::MPI_CXX MPI 3.0 COMPONENTS CXX)
  tandem_library(mpi src/distributed/mpi.cpp src/config/mpi_registration.cpp)
  target_link_libraries(tandem_mpi PUBLIC tandem::tandem MPI::MPI_CXX)
endif()

if(TANDEM_COMMAND)
  tandem_require(CLI11::CLI11 CLI11 2.1)
  tandem_glob(command_sources command command/jobs command/report)
  list(REMOVE_ITEM command_sources src/command/main.cpp src/command/log.cpp)
  # None of a run's time is spent here, and optimising it fully takes a minute.
  tandem_objects(tandem_jobs little ${command_sources})
  target_link_libraries(tandem_jobs PRIVATE CLI11::CLI11)
  # spdlog is compiled in from its headers, with its namespace and fmt's renamed. So nothing links it, and
  # a host's own version cannot clash with this one.
  tandem_require(spdlog::spdlog_header_only spdlog 1.10)
  tandem_objects(tandem_command_log little src/command/log.cpp)
  set_target_properties(tandem_command_log PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(tandem_command_log PRIVATE spdlog::spdlog_header_only)
  target_compile_definitions(tandem_command_log PRIVATE
    spdlog=tandem_spdlog fmt=tandem_fmt FMT_HEADER_ONLY SPDLOG_PREVENT_CHILD_FD)
  target_sources(tandem_tandem PRIVATE $<TARGET_OBJECTS:tandem_jobs> $<TARGET_OBJECTS:tandem_command_log>)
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
