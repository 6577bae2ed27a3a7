# The manual stays true: its code compiles, its commands run, and its page of options is current.

tandem_executable(tandem_options_page SOURCES ${PROJECT_SOURCE_DIR}/tools/options_page.cpp
  LINK tandem::tandem nlohmann_json::nlohmann_json)
target_compile_options(tandem_options_page PRIVATE -O0)
add_test(NAME docs_options COMMAND sh -c "\"$0\" | diff \"$1\" - || { echo 'Run ./dev docs.'; false; }"
  $<TARGET_FILE:tandem_options_page> ${PROJECT_SOURCE_DIR}/docs/options.md)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME docs_code COMMAND bash ${here}/code_test.sh $<TARGET_FILE:tandem_command> ${CMAKE_CXX_COMPILER})
add_test(NAME docs_mistakes COMMAND bash ${here}/mistakes_test.sh ${CMAKE_CXX_COMPILER})
if(TANDEM_INSTALL)
  add_test(NAME docs_getting_started COMMAND bash ${here}/getting_started_test.sh ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
endif()
