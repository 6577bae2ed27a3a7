#pragma once

// Each compiler's spelling of a function's attributes. This includes nothing, so any layer may use
// it.

#ifndef __GNUC__
#define TANDEM_DETAIL_ALWAYS_INLINE __forceinline
#define TANDEM_DETAIL_NEVER_INLINE __declspec(noinline)
#else
#define TANDEM_DETAIL_ALWAYS_INLINE [[gnu::always_inline]] inline
#define TANDEM_DETAIL_NEVER_INLINE [[gnu::noinline]]
#endif

// A flattened function has all that it calls inlined. A cold one is seldom called.
#if defined(_MSC_VER) && !defined(__clang__)
#define TANDEM_DETAIL_FLATTEN [[msvc::flatten]]
#define TANDEM_DETAIL_COLD
#else
#define TANDEM_DETAIL_FLATTEN [[gnu::flatten]]
#define TANDEM_DETAIL_COLD [[gnu::cold]]
#endif
