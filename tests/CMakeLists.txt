find_package(Catch2 REQUIRED)

function(tandem_test_program target)
  tandem_executable(${target} SOURCES ${ARGN} LINK tandem::tandem nlohmann_json::nlohmann_json Eigen3::Eigen)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${target} PRIVATE TANDEM_ROOT="${PROJECT_SOURCE_DIR}")
  # Tests are mostly assertions, which take far longer to optimise than to run.
  target_compile_options(${target} PRIVATE -O0 ${TANDEM_LIGHTER_CHECKS})
  if(Catch2_VERSION VERSION_LESS 3)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support/catch2_main.cpp)
    target_link_libraries(${target} PRIVATE Catch2::Catch2)
  else()
    target_link_libraries(${target} PRIVATE Catch2::Catch2WithMain)
  endif()
endfunction()

# The files of each folder are compiled as one, and under TANDEM_UNITY so are the first five
# folders. So helpers need distinct names.
set(folders core math nn memory env models algorithms run c)
if(TANDEM_TORCH)
  list(APPEND folders torch)
endif()
set(sources "")
foreach(folder IN LISTS folders)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  set(group ${folder})
  if(TANDEM_UNITY AND folder MATCHES "^(core|math|nn|memory|env)$")
    set(group foundations)
  endif()
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${group})
  list(APPEND sources ${files})
  add_test(NAME ${folder} COMMAND tandem_tests "[${folder}]")
endforeach()
tandem_test_program(tandem_tests ${sources} fuzz/readers.cpp)
set_target_properties(tandem_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_link_libraries(tandem_tests PRIVATE tandem::c)
# Exported headers are compiled, and run, on the machine that runs CTest.
target_compile_definitions(tandem_tests PRIVATE
  TANDEM_C_COMPILER="$<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,cc,${CMAKE_C_COMPILER}>")
if(TANDEM_TORCH)
  target_compile_definitions(tandem_tests PRIVATE TANDEM_TEST_TORCH)
  target_link_libraries(tandem_tests PRIVATE tandem::torch)
endif()
set_tests_properties(${folders} PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=1;MKL_NUM_THREADS=1" TIMEOUT 900)

# It replaces operator new, so it is a program of its own.
tandem_test_program(tandem_allocation_tests dense/allocation_test.cpp)
add_test(NAME dense COMMAND tandem_allocation_tests)

# libFuzzer brings the main function, so any other build only compiles these entry points.
add_library(tandem_fuzz_entry OBJECT fuzz/main.cpp)
tandem_own_code(tandem_fuzz_entry)
target_include_directories(tandem_fuzz_entry PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tandem_fuzz_entry PUBLIC tandem::tandem)
if(CMAKE_CXX_FLAGS_RELEASE MATCHES fuzzer-no-link)
  tandem_executable(tandem_fuzz SOURCES fuzz/readers.cpp LINK tandem_fuzz_entry nlohmann_json::nlohmann_json)
  target_include_directories(tandem_fuzz PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(tandem_fuzz PRIVATE TANDEM_ROOT="${PROJECT_SOURCE_DIR}")
  target_link_options(tandem_fuzz PRIVATE -fsanitize=fuzzer)
endif()

string(FIND "${CMAKE_CXX_FLAGS_RELEASE}" sanitize sanitizer_at)
if(sanitizer_at EQUAL -1)
  get_property(objects GLOBAL PROPERTY TANDEM_KERNEL_OBJECTS)
  foreach(object IN LISTS objects)
    string(REGEX REPLACE ".*_" "" set ${object})
    add_test(NAME symbols_${object} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/dense/kernel_symbols.sh
      ${CMAKE_NM} ${set} $<TARGET_OBJECTS:tandem_${object}>)
  endforeach()
endif()

# Sets `variable` to one file that runs `target`, through the emulator where there is one.
function(tandem_launcher variable target)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/launch_${target})
  file(GENERATE OUTPUT ${path} CONTENT "#!/bin/sh\nexec ${emulator} '$<TARGET_FILE:${target}>' \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(${variable} ${path} PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(hosts)
endif()
if(TANDEM_MPI)
  add_subdirectory(mpi)
endif()
if(TANDEM_TORCH)
  add_test(NAME cuda COMMAND tandem_device_tests cuda)
  set_tests_properties(cuda PROPERTIES SKIP_RETURN_CODE 77)
  set_target_properties(tandem_device_tests PROPERTIES EXCLUDE_FROM_ALL OFF)
endif()

# It trains whole presets, which under an emulator would take an hour.
if(TANDEM_COMMAND AND NOT CMAKE_CROSSCOMPILING)
  foreach(name command resume)
    add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/command/${name}_test.sh
      $<TARGET_FILE:tandem_command> $<IF:$<BOOL:${TANDEM_TORCH}>,torch,dense>)
  endforeach()
  add_test(NAME seeds COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/command/seeds_test.sh $<TARGET_FILE:tandem_command>)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    if(NOT TANDEM_EXAMPLES)
      tandem_executable(example_pipe_simulator SOURCES ../examples/pipe_simulator.c)
    endif()
    add_test(NAME process COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/command/process_test.sh
      $<TARGET_FILE:tandem_command> $<TARGET_FILE:example_pipe_simulator>)
  endif()
  add_test(NAME kill COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/command/kill_test.sh $<TARGET_FILE:tandem_command> 10)
endif()
