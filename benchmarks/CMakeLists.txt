tandem_executable(benchmark_peak SOURCES peak.cpp LINK tandem::policy)
