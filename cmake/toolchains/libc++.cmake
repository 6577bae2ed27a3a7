# Clang with the standard library of Apple's platforms and Android. Version 16 is the first with the algorithms of std::ranges.
set(CMAKE_C_COMPILER clang-16)
set(CMAKE_CXX_COMPILER clang++-16)
set(CMAKE_CXX_FLAGS_INIT -stdlib=libc++)
