# Builds the workloads' programs against another checkout of Tandem, to compare with.
cmake_minimum_required(VERSION 3.25)
project(tandem_workloads LANGUAGES CXX)

set(TANDEM_SOURCE "" CACHE PATH "The other checkout")
set(TANDEM_COMMAND ON)
set(TANDEM_TORCH ON)
set(TANDEM_UNITY ON)
add_subdirectory(${TANDEM_SOURCE} tandem EXCLUDE_FROM_ALL)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_executable(benchmark_memory ../memory.cpp)
add_executable(benchmark_workloads ../workloads.cpp)
target_link_libraries(benchmark_workloads PRIVATE tandem::tandem)
add_executable(benchmark_workloads_torch ../workloads.cpp)
target_link_libraries(benchmark_workloads_torch PRIVATE tandem::torch)
target_compile_definitions(benchmark_workloads_torch PRIVATE TANDEM_WITH_TORCH)
