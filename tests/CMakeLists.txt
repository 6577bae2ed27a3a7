# Each folder has a target tests_FOLDER that builds what its tests need, and its tests have the label FOLDER.
# `./dev test FOLDER` uses both.
find_package(Catch2 REQUIRED)
if(EMSCRIPTEN) # Node runs the tests, on this machine's files.
  add_link_options(-sNODERAWFS -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB)
endif()
if(Catch2_VERSION VERSION_LESS 3)
  add_library(tandem_test_main STATIC support/catch2_main.cpp)
  target_compile_features(tandem_test_main PRIVATE cxx_std_20)
  target_compile_options(tandem_test_main PRIVATE ${TANDEM_OPTIMIZE_nothing})
  target_link_libraries(tandem_test_main PUBLIC Catch2::Catch2)
else()
  add_library(tandem_test_main INTERFACE)
  target_link_libraries(tandem_test_main INTERFACE Catch2::Catch2WithMain)
endif()

# The Catch2 program tests_FOLDER, of the folder's *_test.cpp. They are compiled as one file, so their
# helpers need distinct names.
function(tandem_test_program folder)
  set(target tests_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*_test.cpp)
  tandem_executable(${target} SOURCES ${sources}
    LINK tandem::tandem tandem_test_main nlohmann_json::nlohmann_json Eigen3::Eigen)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${target} PRIVATE TANDEM_ROOT="${PROJECT_SOURCE_DIR}")
  # Tests are mostly assertions, which take far longer to optimise than to run.
  target_compile_options(${target} PRIVATE ${TANDEM_OPTIMIZE_nothing} ${TANDEM_LIGHTER_CHECKS})
endfunction()

# Adds a folder that has a CMakeLists.txt of its own. Its tests also need the further targets given.
function(tandem_test_folder folder)
  add_subdirectory(${folder})
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  set_property(DIRECTORY ${folder} PROPERTY LABELS ${folder})
  if(NOT TARGET tests_${folder})
    add_custom_target(tests_${folder})
  endif()
  list(REMOVE_ITEM targets tests_${folder})
  add_dependencies(tests_${folder} ${targets} ${ARGN})
endfunction()

set(folders core platform io math nn dense memory env models policy export diagnostics agent drivers
  algorithms rollout metrics run config c)
if(TANDEM_TORCH)
  list(APPEND folders torch)
endif()
foreach(folder IN LISTS folders)
  tandem_test_program(${folder})
  add_test(NAME ${folder} COMMAND tests_${folder})
  set_tests_properties(${folder} PROPERTIES
    LABELS ${folder} ENVIRONMENT "OMP_NUM_THREADS=1;MKL_NUM_THREADS=1" TIMEOUT 900)
  # The dense folder's tests count allocations, and LibTorch would add its own.
  if(TANDEM_TORCH AND NOT folder STREQUAL "dense")
    target_compile_definitions(tests_${folder} PRIVATE TANDEM_TEST_TORCH)
    target_link_libraries(tests_${folder} PRIVATE tandem::torch)
  endif()
endforeach()
target_sources(tests_io PRIVATE fuzz/readers.cpp)
target_link_libraries(tests_c PRIVATE tandem::c)
# Exported headers are compiled, and run, on the machine that runs CTest.
foreach(folder export run)
  target_compile_definitions(tests_${folder} PRIVATE
    TANDEM_C_COMPILER="$<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,cc,${CMAKE_C_COMPILER}>")
endforeach()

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
    set_tests_properties(symbols_${object} PROPERTIES LABELS dense)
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

# The command, and whichever of its siblings this build has.
get_property(commands GLOBAL PROPERTY TANDEM_COMMANDS)
get_property(installed GLOBAL PROPERTY TANDEM_LIBRARIES)
list(APPEND installed ${commands})

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  tandem_test_folder(hosts ${installed})
endif()
tandem_test_folder(compatibility ${commands})
if(TANDEM_COMMAND AND TANDEM_EXAMPLES AND NOT CMAKE_CROSSCOMPILING)
  tandem_test_folder(docs ${installed})
endif()
# It trains whole presets, which under an emulator would take an hour.
if(TANDEM_COMMAND AND NOT CMAKE_CROSSCOMPILING)
  tandem_test_folder(command ${commands})
endif()
if(WIN32 AND CMAKE_CROSSCOMPILING AND TANDEM_COMMAND AND TANDEM_EXAMPLES)
  tandem_test_folder(windows ${commands} example_pipe_simulator)
endif()
if(TANDEM_MPI)
  tandem_test_folder(distributed tandem_mpi ${commands})
endif()
if(TANDEM_TORCH)
  add_test(NAME cuda COMMAND tandem_device_tests cuda)
  set_tests_properties(cuda PROPERTIES SKIP_RETURN_CODE 77 LABELS cuda)
  add_custom_target(tests_cuda ALL)
  add_dependencies(tests_cuda tandem_device_tests)
endif()
