set(v1 ${CMAKE_CURRENT_SOURCE_DIR}/v1)
add_test(NAME v1_unchanged COMMAND sha256sum --check --quiet SHA256SUMS WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

tandem_executable(v1_c_program SOURCES v1/program.c LINK tandem::c)
add_test(NAME v1_c COMMAND v1_c_program ${v1}/runs/sac/policy.safetensors)

if(TANDEM_COMMAND)
  tandem_executable(v1_program SOURCES v1/program.cpp LINK tandem::tandem)
  target_compile_options(v1_program PRIVATE ${TANDEM_OPTIMIZE_nothing} ${TANDEM_LIGHTER_CHECKS})
  add_test(NAME v1_cpp COMMAND v1_program ${v1})
  tandem_launcher(command tandem_command)
  add_test(NAME v1_command COMMAND bash ${v1}/command.sh ${command} $<IF:$<BOOL:${TANDEM_TORCH}>,torch,dense>)
  add_test(NAME v1_on_dense COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/dense_test.sh ${command})
endif()
