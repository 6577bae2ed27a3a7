set(mpiexec bash ${PROJECT_SOURCE_DIR}/tools/mpiexec.sh ${MPIEXEC_EXECUTABLE})

tandem_test_program(distributed)
target_link_libraries(tests_distributed PRIVATE tandem::mpi)
add_test(NAME mpi COMMAND ${mpiexec} -n 3 $<TARGET_FILE:tests_distributed> --order decl)
tandem_executable(mpi_thread_level SOURCES thread_level.cpp LINK tandem::mpi)
target_compile_options(mpi_thread_level PRIVATE ${TANDEM_OPTIMIZE_nothing})
add_test(NAME mpi_thread_level COMMAND ${mpiexec} -n 2 $<TARGET_FILE:mpi_thread_level>)
set(names mpi mpi_thread_level)

if(TANDEM_COMMAND AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_test(NAME mpi_command COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh
    $<TARGET_FILE:tandem_command> $<TARGET_FILE:example_pipe_simulator> ${mpiexec})
  add_dependencies(tests_distributed example_pipe_simulator)
  list(APPEND names mpi_command)
endif()
if(TANDEM_EXAMPLES)
  add_test(NAME example_distributed COMMAND ${mpiexec} -n 3 $<TARGET_FILE:example_distributed>)
  add_dependencies(tests_distributed example_distributed)
  list(APPEND names example_distributed)
endif()
# MPI's libraries do not free all that they allocate.
set_tests_properties(${names} PROPERTIES TIMEOUT 600 ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
