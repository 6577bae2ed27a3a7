# Nothing here names the prefix, so the install can be moved.
include(CMakePackageConfigHelpers)

set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/tandem)
install(DIRECTORY include/tandem TYPE INCLUDE)
install(FILES cmake/utf8.manifest DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/tandem)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/tandem)
foreach(component policy tandem c torch mpi)
  if(TARGET tandem_${component})
    install(TARGETS tandem_${component} EXPORT tandem-${component} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT tandem-${component} FILE ${component}-target.cmake NAMESPACE tandem:: DESTINATION ${destination})
  endif()
endforeach()
foreach(program tandem_command tandem_command_torch tandem_command_mpi tandem_command_mpi_torch)
  if(TARGET ${program})
    install(TARGETS ${program})
  endif()
endforeach()

write_basic_package_version_file(${PROJECT_BINARY_DIR}/tandem-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/tandem-config.cmake ${PROJECT_BINARY_DIR}/tandem-config-version.cmake
  DESTINATION ${destination})

file(RELATIVE_PATH to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tandem.pc.in tandem.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tandem.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_VENDOR Tandem)
  set(CPACK_PACKAGE_FILE_NAME tandem-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/;/\\\\.deps/;/build/;/runs/")
  include(CPack)
endif()
