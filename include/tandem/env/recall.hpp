#pragma once

#include <array>
#include <cstdint>

#include "tandem/env/detail/state_bytes.hpp"
#include "tandem/env/environment.hpp"

namespace tandem {

/// Recall-v0, a test of memory. The first observation shows a cue of -1 or 1, and the next nine do
/// not. The tenth action pays 1 if it names the cue (0 for -1, and 1 for 1). Chance earns 0.5.
class Recall {
 public:
  /// The cue or 0, and 1 when the answer is due.
  using Observation = std::array<float, 2>;

  static EnvironmentSpec spec() { return {.observation = Box({2}, -1, 1), .action = Discrete(2)}; }

  Observation reset(std::uint64_t seed) {
    cue_ = static_cast<int>(Random(seed).below(2));
    steps_ = 0;
    return {cue_ == 1 ? 1.0F : -1.0F, 0};
  }

  Step<Observation> step(const Action& action) {
    ++steps_;
    const bool answered = steps_ == length;
    return {.observation = {0, steps_ == length - 1 ? 1.0F : 0.0F},
            .reward = answered && action.index() == cue_ ? 1.0 : 0.0,
            .terminated = answered};
  }

  std::vector<std::byte> save_state() const { return detail::pack_state(cue_, steps_); }

  void load_state(std::span<const std::byte> state) {
    detail::unpack_state(state, cue_, steps_);
    steps_ = std::clamp(steps_, 0, length);
  }

 private:
  static constexpr int length = 10;

  int cue_ = 0;
  int steps_ = 0;
};

}  // namespace tandem
