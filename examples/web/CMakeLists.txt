# With Emscripten this makes web/index.html in the build folder, which opens without a server.
if(NOT EMSCRIPTEN) # Here it only gives the linter its flags.
  add_library(example_web OBJECT EXCLUDE_FROM_ALL cartpole.cpp)
  target_link_libraries(example_web PRIVATE tandem::tandem)
  return()
endif()

tandem_executable(example_web NAME cartpole SOURCES cartpole.cpp LINK tandem::tandem)
set_target_properties(example_web PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/web)
target_link_options(example_web PRIVATE --no-entry -sENVIRONMENT=web -sSINGLE_FILE -sMODULARIZE -sEXPORT_NAME=createTandem
  -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=256KB -sEXPORTED_RUNTIME_METHODS=HEAPU8
  -sEXPORTED_FUNCTIONS=_start,_learn,_recent_return,_final_score,_play,_picture_width,_picture_height,_policy_file,_policy_file_size)
configure_file(index.html ${PROJECT_BINARY_DIR}/web/index.html COPYONLY)
