# Each example ends with status 0 only if it did what it shows, so each is a test too.
function(tandem_example name source library)
  tandem_executable(example_${name} SOURCES ${source} LINK ${library})
  if(TANDEM_TESTS)
    add_test(NAME example_${name} COMMAND example_${name} ${ARGN})
    set_tests_properties(example_${name} PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=1;MKL_NUM_THREADS=1")
  endif()
endfunction()

function(tandem_example_expects name)
  if(TANDEM_TESTS)
    set_tests_properties(example_${name} PROPERTIES ${ARGN})
  endif()
endfunction()

add_subdirectory(web)
if(EMSCRIPTEN)
  return()
endif()

foreach(name first_program ppo_cartpole dqn_cartpole ddpg_pendulum impala_cartpole own_loop target_updates
    batched_environment many_entities tic_tac_toe)
  tandem_example(${name} ${name}.cpp tandem::tandem)
endforeach()
tandem_example_expects(first_program FIXTURES_SETUP first_policy)
tandem_example(game_loop game_loop.cpp tandem::tandem counted 240)
tandem_example(c_program c_program.c tandem::c)

# tests/command/process_test.sh trains it.
tandem_executable(example_pipe_simulator SOURCES pipe_simulator.c)

tandem_example(run_policy run_policy.cpp tandem::policy)
target_compile_options(example_run_policy PRIVATE "$<$<NOT:$<BOOL:${MSVC}>>:-fno-exceptions;-fno-rtti>")
tandem_example_expects(run_policy FIXTURES_REQUIRED first_policy
  PASS_REGULAR_EXPRESSION "left, push left.*right, push right")

if(TANDEM_TORCH)
  tandem_example(custom_network custom_network.cpp tandem::torch)
  # ./dev verify torch-scores runs it.
  tandem_executable(example_first_program_torch SOURCES first_program_torch.cpp LINK tandem::torch)
  # One is compiled as it would be after Qt's headers.
  target_compile_definitions(example_first_program_torch PRIVATE slots= signals=public emit=)
endif()
if(TANDEM_MPI) # tests/distributed runs it.
  tandem_executable(example_distributed SOURCES distributed.cpp LINK tandem::mpi)
endif()
if(NOT TANDEM_COMMAND)
  return()
endif()

tandem_example(own_command own_command.cpp tandem::tandem train ${CMAKE_CURRENT_SOURCE_DIR}/own_command.json --json)
tandem_example_expects(own_command PASS_REGULAR_EXPRESSION "\"mean_return\":(1\\.0|0\\.9)")

tandem_example(own_algorithm own_algorithm.cpp tandem::tandem train ${CMAKE_CURRENT_SOURCE_DIR}/own_algorithm.json --json)
tandem_example_expects(own_algorithm PASS_REGULAR_EXPRESSION "\"mean_return\":(500|49[0-9]|48[0-9]|47[5-9])\\.")
if(TANDEM_TESTS)
  add_test(NAME example_expected_sarsa COMMAND example_own_algorithm train ${CMAKE_CURRENT_SOURCE_DIR}/expected_sarsa.json --json)
  tandem_example_expects(expected_sarsa PASS_REGULAR_EXPRESSION "\"mean_return\":[2-5][0-9][0-9]\\.")
endif()

tandem_executable(example_snake SOURCES snake/train.cpp snake/snake.c LINK tandem::tandem) # tests/command trains it.

# A project of its own, which tests/docs builds. Here it only gives the linter its flags.
add_library(example_rover OBJECT EXCLUDE_FROM_ALL rover/train.cpp rover/drive.cpp)
target_link_libraries(example_rover PRIVATE tandem::tandem)

if(TANDEM_TESTS)
  add_test(NAME example_first_program_learned COMMAND tandem_command eval cartpole.safetensors --env CartPole-v1)
  tandem_example_expects(first_program_learned FIXTURES_REQUIRED first_policy
    PASS_REGULAR_EXPRESSION "Mean return (500|49[0-9]|48[0-9]|47[5-9])\\.")
endif()

if(TANDEM_MUJOCO)
  find_package(mujoco REQUIRED)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/mujoco)
  tandem_example(mujoco mujoco/inverted_pendulum.cpp "tandem::tandem;mujoco::mujoco"
    train sac-inverted-pendulum --set env=InvertedPendulum-v5 --steps 8000 --json)
  target_compile_definitions(example_mujoco PRIVATE MODEL_PATH="${folder}/inverted_pendulum.xml")
  # A short run. Random actions last about 6 steps, and none at all about 25.
  tandem_example_expects(mujoco PASS_REGULAR_EXPRESSION "\"mean_return\":([5-9][0-9]|[0-9][0-9][0-9]+)\\.")
endif()
if(TANDEM_MUJOCO AND mujoco_VERSION VERSION_GREATER_EQUAL 3.2)
  tandem_example(quadruped mujoco/quadruped.cpp "tandem::tandem;mujoco::mujoco"
    train ${folder}/quadruped.json --steps 10000 --set evaluation.every=5000 --set evaluation.episodes=2
    --set evaluation.final_episodes=5 --json)
  # Too short to walk, but it stands, which earns over 200. ./dev verify embedding trains it fully.
  tandem_example_expects(quadruped PASS_REGULAR_EXPRESSION "\"mean_return\":[2-9][0-9][0-9]\\..*\"success\":")
endif()
