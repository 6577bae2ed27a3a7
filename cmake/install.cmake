include(CMakePackageConfigHelpers)

set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/tandem)
install(DIRECTORY include/tandem TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT tandem-targets NAMESPACE tandem:: DESTINATION ${destination})
if(TANDEM_TORCH)
  install(EXPORT tandem-torch-targets NAMESPACE tandem:: DESTINATION ${destination})
endif()
write_basic_package_version_file(${PROJECT_BINARY_DIR}/tandem-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/tandem-config.cmake ${PROJECT_BINARY_DIR}/tandem-config-version.cmake
  DESTINATION ${destination})
