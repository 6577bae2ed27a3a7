#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace tandem::detail {

/// While it lives, this thread rounds to nearest, traps on nothing and flushes denormal numbers to
/// zero, whatever the host's mode. An optimizer's decaying moments are full of denormals, and many
/// processors are slow on them.
class LearningFloatMode {
 public:
  LearningFloatMode() { set(wanted); }
  LearningFloatMode(const LearningFloatMode&) = delete;
  LearningFloatMode& operator=(const LearningFloatMode&) = delete;
  ~LearningFloatMode() { set(saved_); }

 private:
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr std::uint64_t wanted = 0x9FC0;
  static std::uint64_t get() { return _mm_getcsr(); }
  static void set(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t wanted = std::uint64_t{1} << 24U;
  static std::uint64_t get() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  static constexpr std::uint64_t wanted = 0;
  static std::uint64_t get() { return 0; }
  static void set(std::uint64_t /*mode*/) {}
#endif

  std::uint64_t saved_ = get();
};

}  // namespace tandem::detail
