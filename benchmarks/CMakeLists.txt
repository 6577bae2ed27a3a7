tandem_executable(benchmark_peak SOURCES peak.cpp LINK tandem::policy)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  tandem_executable(benchmark_memory SOURCES memory.cpp)
endif()
