#pragma once

#include "support/checkpoints.hpp"
#include "tandem/env/detail/state_bytes.hpp"

namespace tandem::test {

/// Walk to 0 in `length` steps. The second sensor never varies.
struct Walk {
  Space actions = Discrete(2);
  std::int64_t length = 10;
  /// It may change each step before the agent sees it.
  std::function<void(Step<>& step)> meddle{};
  float x = 0;
  std::int64_t time = 0;

  EnvironmentSpec spec() const { return {Dict({{"x", Box({1})}, {"idle", Box({1})}}), actions}; }
  std::vector<float> reset(std::uint64_t seed) {
    x = static_cast<float>(Random(seed).uniform(-1, 1));
    time = 0;
    return {x, 0.5};
  }
  Step<> step(const Action& action) {
    const bool real = actions.fields().front().kind == Kind::real;
    x += 0.1F * (real ? action[0] : 2 * action[0] - 1);
    Step<> made{{x, 0.5}, -std::abs(x), false, ++time == length};
    if (meddle) meddle(made);
    return made;
  }
  std::vector<std::byte> save_state() const { return detail::pack_state(x, time); }
  void load_state(std::span<const std::byte> state) { detail::unpack_state(state, x, time); }
};

/// Calls `change` at the `step`-th step of all the copies together.
inline std::function<void(Step<>&)> once_at(int step, std::function<void(Step<>&)> change) {
  return [step, change = std::move(change),
          count = std::make_shared<std::atomic<int>>()](Step<>& made) {
    if (++*count == step) change(made);
  };
}

/// Collects an agent's warnings.
class Warnings {
 public:
  explicit Warnings(Agent& agent) {
    agent.set_log([lines = lines_](LogLevel level, std::string_view line) {
      if (level == LogLevel::warning) *lines += std::string(line) + "\n";
    });
  }
  const std::string& text() const { return *lines_; }
  int count(std::string_view words) const {
    int found = 0;
    for (auto at = lines_->find(words); at != std::string::npos; at = lines_->find(words, at + 1))
      ++found;
    return found;
  }

 private:
  std::shared_ptr<std::string> lines_ = std::make_shared<std::string>();
};

inline SmallAlgorithm small_algorithm(std::string_view name) {
  const std::vector<SmallAlgorithm> all = small_algorithms();
  return *std::ranges::find(all, name, &SmallAlgorithm::name);
}

}  // namespace tandem::test
