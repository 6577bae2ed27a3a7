# Clang with Microsoft's keywords, and without saying that it is GCC. Tandem then takes the branches that MSVC would.
include(${CMAKE_CURRENT_LIST_DIR}/libc++.cmake)
string(APPEND CMAKE_CXX_FLAGS_INIT " -fms-extensions -fgnuc-version=0 -Wno-language-extension-token")
string(APPEND CMAKE_CXX_FLAGS_INIT " -D__GNUC_GNU_INLINE__") # glibc's headers need it.
