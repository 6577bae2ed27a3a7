#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tandem/env/canvas.hpp"
#include "tandem/env/detail/state_bytes.hpp"
#include "tandem/env/environment.hpp"

namespace tandem::detail {

/// What Gymnasium's classic tasks share: a few numbers of state, and a time limit. `Task` has
/// `observe()`, which is called after every change of the state.
template <class Task, std::size_t StateSize, std::size_t ObservationSize>
class ClassicTask {
 public:
  using State = std::array<double, StateSize>;
  using Observation = std::array<float, ObservationSize>;

  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): `CartPole{}` calls it from outside.
  ClassicTask() = default;

  const State& state() const { return state_; }
  /// Starts an episode from a chosen state.
  Observation reset_to(const State& state) {
    state_ = state;
    steps_ = 0;
    return static_cast<Task&>(*this).observe();
  }

  std::vector<std::byte> save_state() const { return pack_state(state_, steps_); }
  void load_state(std::span<const std::byte> state) {
    unpack_state(state, state_, steps_);
    static_cast<Task&>(*this).observe();
  }

 private:
  friend Task;

  /// Counts a step.
  bool runs_out(std::uint32_t time_limit) { return ++steps_ >= time_limit; }

  State state_{};
  std::uint32_t steps_ = 0;
};

}  // namespace tandem::detail
