# Programs that stand for the processes and builds that Tandem has to live in.

add_library(host_plugin MODULE plugin.cpp)
tandem_library_code(host_plugin)
target_link_libraries(host_plugin PRIVATE tandem::tandem)
tandem_executable(host_loader SOURCES loader.cpp LINK ${CMAKE_DL_LIBS})
target_compile_features(host_loader PRIVATE cxx_std_20)
target_include_directories(host_loader PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
add_test(NAME host_plugins COMMAND host_loader $<TARGET_FILE:host_plugin> $<TARGET_FILE:tandem_c>)

if(TANDEM_COMMAND)
  tandem_executable(host_locale SOURCES locale.cpp LINK tandem::tandem)
  tandem_launcher(localized host_locale)
  add_test(NAME host_locale COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/locale_test.sh ${localized})
endif()

# These are built by the outside project. Here they only give the linter their flags.
add_library(host_outside OBJECT EXCLUDE_FROM_ALL outside/crowded.cpp outside/vector_flags.cpp)
target_link_libraries(host_outside PRIVATE tandem::tandem Eigen3::Eigen)
if(TANDEM_INSTALL AND TANDEM_COMMAND AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME host_install COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/outside_test.sh install ${PROJECT_BINARY_DIR})
endif()
