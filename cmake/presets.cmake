# Builds the files in presets/ into `target`, so that the command needs none at run time.
function(tandem_embed_presets target)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/presets/*.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME_WE)
    file(READ ${file} json)
    string(APPEND entries "      {\"${name}\", R\"json(${json})json\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/presets.cpp @ONLY CONTENT [[
#include "run/presets.hpp"

std::map<std::string, std::string_view> tandem::detail::preset_texts() {
  return {
@entries@  };
}
]])
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/presets.cpp)
endfunction()
