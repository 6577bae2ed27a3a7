# Each example ends with status 0 only if it did what it shows, so each is a test too.
function(tandem_example name library)
  tandem_executable(example_${name} SOURCES ${name}.cpp LINK ${library})
  if(TANDEM_TESTS)
    add_test(NAME example_${name} COMMAND example_${name} ${ARGN})
    set_tests_properties(example_${name} PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=1;MKL_NUM_THREADS=1")
  endif()
endfunction()

foreach(name first_program ppo_cartpole dqn_cartpole ddpg_pendulum impala_cartpole own_loop target_updates)
  tandem_example(${name} tandem::tandem)
endforeach()
tandem_example(own_command tandem::tandem train ${CMAKE_CURRENT_SOURCE_DIR}/own_command.json --json)
if(TANDEM_TESTS)
  set_tests_properties(example_own_command PROPERTIES PASS_REGULAR_EXPRESSION "\"mean_return\":(1\\.0|0\\.9)")
endif()
if(TANDEM_TORCH)
  tandem_example(custom_network tandem::torch)
endif()

if(TANDEM_TESTS AND TANDEM_PROGRAMS)
  add_test(NAME example_first_program_learned
    COMMAND tandem_command eval cartpole.safetensors --env CartPole-v1)
  set_tests_properties(example_first_program PROPERTIES FIXTURES_SETUP first_policy)
  set_tests_properties(example_first_program_learned PROPERTIES FIXTURES_REQUIRED first_policy
    PASS_REGULAR_EXPRESSION "Mean return (500|49[0-9]|48[0-9]|47[5-9])\\.")
endif()
