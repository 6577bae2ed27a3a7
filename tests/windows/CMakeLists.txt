# What only Windows does differently. The script drives a cross build under Wine.
set(TANDEM_NATIVE_COMMAND "" CACHE FILEPATH "A tandem command for this machine, with which to compare the policies")
tandem_executable(windows_simulator SOURCES simulator.c)
tandem_launcher(command tandem_command)
add_test(NAME windows COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh ${command}
  $<TARGET_FILE_DIR:tandem_command> ${CMAKE_OBJDUMP} "${TANDEM_NATIVE_COMMAND}")
add_test(NAME windows_pause COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/../command/pause_test.sh ${command})
set_tests_properties(windows windows_pause PROPERTIES TIMEOUT 900)
