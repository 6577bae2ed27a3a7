# Finds a package, unless a host that has Tandem as a subproject already provides its target.
macro(tandem_require target)
  if(NOT TARGET ${target})
    find_package(${ARGN} REQUIRED)
  endif()
endmacro()

# Warnings and the private headers apply to Tandem's own targets, and never reach a host's.
function(tandem_own_code target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set(flags ${TANDEM_WARNING_FLAGS} $<$<BOOL:${TANDEM_WARNINGS_AS_ERRORS}>:${TANDEM_ERROR_FLAG}>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
  if(WIN32)
    target_compile_definitions(${target} PRIVATE NOMINMAX=1 WIN32_LEAN_AND_MEAN)
  endif()
endfunction()

# How the libraries' objects are compiled, whatever flags a host has set for its whole build.
function(tandem_library_code target)
  tandem_own_code(${target})
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_definitions(${target} PRIVATE TANDEM_VERSION="${PROJECT_VERSION}")
  # Hidden, so that two plug-ins can each have a Tandem of their own.
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    UNITY_BUILD "${TANDEM_UNITY}" UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE ${TANDEM_LIBRARY_FLAGS})
  # A host builds only what it links.
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT TANDEM_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# For the kernels and the tests' own code. These checks of each pointer take minutes to compile, and
# AddressSanitizer still sees every load and store.
set(TANDEM_LIGHTER_CHECKS "")
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=[^ ]*address")
  set(TANDEM_LIGHTER_CHECKS -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr)
endif()

# The suffix of the files in src/platform that this system needs.
if(WIN32)
  set(TANDEM_SYSTEM windows)
else()
  set(TANDEM_SYSTEM posix)
endif()

# Sets `variable` to this system's source files in the given folders of src/.
function(tandem_glob variable)
  list(TRANSFORM ARGN REPLACE ".+" "src/\\0/*.cpp")
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  set(own ${files})
  list(FILTER own INCLUDE REGEX "_${TANDEM_SYSTEM}\\.cpp$")
  list(FILTER files EXCLUDE REGEX "_(posix|windows)\\.cpp$")
  set(${variable} ${files} ${own} PARENT_SCOPE)
endfunction()

# Most of a clean build goes to reading the same headers again. So under TANDEM_UNITY a target's files
# from each of these groups of folders are compiled as one, and their helpers need distinct names.
foreach(group "core;io;io/samples;math;nn;dense;dense/steps;memory;models;policy" platform "env;env/games;env/process;export;diagnostics;metrics" "agent;drivers;algorithms"
    "rollout;distributed;run;run/evaluation" "rollout/games;run/games" config torch "command;command/jobs;command/report" c)
  tandem_glob(files ${group})
  list(GET group 0 name)
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${name})
endforeach()

# Objects for one of the libraries, compiled at the optimisation `level` instead of the build's own.
function(tandem_objects target level)
  add_library(${target} OBJECT ${ARGN})
  tandem_library_code(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE nlohmann_json::nlohmann_json)
  if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES sanitize)
    target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:${TANDEM_OPTIMIZE_${level}}>)
  endif()
endfunction()

# Defines tandem::<name>: static and for C++20, or SHARED and for C.
function(tandem_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED" "" "")
  set(target tandem_${name})
  if(arg_SHARED)
    add_library(${target} SHARED ${arg_UNPARSED_ARGUMENTS})
  else()
    add_library(${target} STATIC ${arg_UNPARSED_ARGUMENTS})
    target_compile_features(${target} INTERFACE cxx_std_20)
    target_compile_options(${target} INTERFACE ${TANDEM_HOST_FLAGS})
    target_link_options(${target} INTERFACE ${TANDEM_HOST_FLAGS})
  endif()
  add_library(tandem::${name} ALIAS ${target})
  set_property(GLOBAL APPEND PROPERTY TANDEM_LIBRARIES ${target})
  tandem_library_code(${target})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  # To a host the headers are a system's, so that its own warnings do not apply to them.
  if(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(${target} PROPERTIES SYSTEM ON)
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
endfunction()

function(tandem_executable target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME" "SOURCES;LINK")
  add_executable(${target} ${arg_SOURCES})
  tandem_own_code(${target})
  target_link_libraries(${target} PRIVATE ${arg_LINK})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(WIN32)
    tandem_windows_program(${target})
  endif()
  if(arg_NAME)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${arg_NAME})
  endif()
endfunction()

# The command, or its sibling with those parts, such as tandem-mpi-torch.
function(tandem_command)
  string(JOIN "_" target tandem_command ${ARGN})
  string(JOIN "-" name tandem ${ARGN})
  tandem_executable(${target} NAME ${name} SOURCES src/command/main.cpp LINK tandem::tandem)
  set_property(GLOBAL APPEND PROPERTY TANDEM_COMMANDS ${target})
  foreach(part IN LISTS ARGN)
    string(TOUPPER TANDEM_WITH_${part} flag)
    target_compile_definitions(${target} PRIVATE ${flag})
    target_link_libraries(${target} PRIVATE tandem::${part})
  endforeach()
endfunction()
