# What a program and the C library need on Windows.

# A program gets its arguments in UTF-8. It needs no DLL of MinGW's.
function(tandem_windows_program target)
  set(manifest ${PROJECT_SOURCE_DIR}/cmake/utf8.manifest)
  if(MINGW)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/utf8.rc CONTENT "1 24 \"${manifest}\"\n")
    target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/utf8.rc)
    target_link_options(${target} PRIVATE -static)
  else()
    target_sources(${target} PRIVATE ${manifest})
  endif()
endfunction()

# The DLL exports the functions that c.h declares.
function(tandem_windows_library target)
  set(header ${PROJECT_SOURCE_DIR}/include/tandem/c.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} declarations)
  string(REGEX MATCHALL "\n[a-z_0-9 *]+ tandem_[a-z_]+\\(" functions "${declarations}")
  list(TRANSFORM functions REPLACE "^.* (tandem_[a-z_]+)\\($" "\\1")
  list(JOIN functions "\n" functions)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/exports.def CONTENT "EXPORTS\n${functions}\n")
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/exports.def)
  set_target_properties(${target} PROPERTIES PREFIX "")
  if(MINGW)
    target_link_options(${target} PRIVATE -static)
  endif()
endfunction()
