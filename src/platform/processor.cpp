#include "platform/processor.hpp"

#include <array>
#include <cstdint>

#ifdef _M_X64
#include <intrin.h>
#elif defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>
#endif

namespace tandem::detail {
namespace {

#if defined(_M_X64) || defined(__x86_64__)
struct CpuidLeaf {
  std::uint32_t a, b, c, d;
};

CpuidLeaf read_cpuid(int leaf, int subleaf) {
#ifdef _M_X64
  std::array<int, 4> words{};
  __cpuidex(words.data(), leaf, subleaf);
#else
  std::array<unsigned, 4> words{};
  __cpuid_count(leaf, subleaf, words[0], words[1], words[2], words[3]);
#endif
  const auto word = [&](int i) { return static_cast<std::uint32_t>(words[i]); };
  return {word(0), word(1), word(2), word(3)};
}

/// XCR0: a bit for each kind of register that the system saves for a thread.
std::uint32_t saved_registers() {
#ifndef _MSC_VER
  std::uint32_t low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
#else
  return static_cast<std::uint32_t>(_xgetbv(0));
#endif
}

ProcessorFeatures read_features() {
  const auto has = [](std::uint32_t word, auto... bit) {
    return ((((word >> bit) & 1U) != 0) && ...);
  };
  constexpr unsigned fma = 12, osxsave = 27, avx = 28;                      // Leaf 1, ECX.
  constexpr unsigned avx2 = 5, avx512f = 16, avx512dq = 17, avx512bw = 30;  // Leaf 7, EBX.
  constexpr unsigned avx512bf16 = 5;                                        // Leaf 7.1, EAX.
  if (read_cpuid(0, 0).a < 7 || !has(read_cpuid(1, 0).c, fma, osxsave, avx)) return {};
  const CpuidLeaf extended = read_cpuid(7, 0);
  const std::uint32_t saved = saved_registers();
  ProcessorFeatures found;
  found.avx2 = has(extended.b, avx2) && has(saved, 1U, 2U);
  found.avx512 = found.avx2 && has(extended.b, avx512f, avx512dq) && has(saved, 5U, 6U, 7U);
  found.avx512_bfloat16 = found.avx512 && has(extended.b, avx512bw) && extended.a >= 1 &&
                          has(read_cpuid(7, 1).a, avx512bf16);
  return found;
}
#else
ProcessorFeatures read_features() { return {}; }
#endif

}  // namespace

const ProcessorFeatures& processor_features() {
  static const ProcessorFeatures features = read_features();
  return features;
}

void relax_core() {
#if defined(_M_X64) || defined(__x86_64__)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace tandem::detail
