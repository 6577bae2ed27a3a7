#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "tandem/core/detail/archive.hpp"
#include "tandem/core/matrix.hpp"

namespace tandem {

namespace detail {

/// SplitMix64's output function.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

/// The seed of one of many unrelated streams under `seed`.
constexpr std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t stream) {
  return scramble(scramble(seed) + (stream + 1) * 0x9E3779B97F4A7C15U);
}

/// Each use of a run's seed has its own stream, so that one never disturbs another.
enum class SeedUse : std::uint8_t {
  actor,
  critic,
  learning,
  exploration,
  training,
  selection,
  score,
  copies,
  // These three are uses of an episode's seed.
  parameters,
  noise,
  sampling
};

constexpr std::uint64_t derive_seed(std::uint64_t seed, SeedUse use, std::uint64_t index = 0) {
  return derive_seed(derive_seed(seed, static_cast<std::uint64_t>(use)), index);
}

}  // namespace detail

/// xoshiro256++ with its own samplers, because those of `<random>` differ between libraries.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) {
    for (std::size_t i = 0; i < state_.size(); ++i) state_[i] = detail::derive_seed(seed, i);
  }

  std::uint64_t bits() {
    auto& [a, b, c, d] = state_;
    const std::uint64_t result = std::rotl(a + d, 23) + a;
    const std::uint64_t shifted = b << 17U;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(static_cast<Index>(bits() >> 11U)) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }

  /// One of 0 to `count` - 1. The bias is `count` / 2^53 at most.
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

  /// Standard normal.
  double normal();

  template <class T>
  void shuffle(std::span<T> items) {
    for (Index i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  friend detail::Archive;
  void persist(detail::Archive& archive) {
    archive.array<std::uint64_t>("state", state_);
    archive.require(state_ != decltype(state_){}, "state");
  }

  std::array<std::uint64_t, 4> state_{};
};

}  // namespace tandem
