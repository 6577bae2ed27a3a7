# Builds text files into `target`, so that it needs none at run time. The arguments are patterns.
function(tandem_embed target)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file IN LISTS files)
    file(READ ${PROJECT_SOURCE_DIR}/${file} contents)
    string(APPEND entries "      {\"${file}\", R\"embedded(${contents})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded.cpp @ONLY CONTENT [[
#include "io/embedded.hpp"

std::map<std::string, std::string_view> tandem::detail::embedded_files() {
  return {
@entries@  };
}
]])
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded.cpp)
endfunction()
