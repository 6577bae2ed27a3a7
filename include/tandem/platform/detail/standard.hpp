#pragma once

// MSVC keeps __cplusplus at 1998 unless it is told otherwise.
#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#error "Tandem needs C++20. Link its CMake target, or compile with -std=c++20."
#endif
