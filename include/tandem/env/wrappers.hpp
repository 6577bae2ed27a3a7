#pragma once

// Environments around environments. They nest, and each passes on its inner one's mask, reported
// numbers, options, frames and saved state:
//
//     tandem::TimeLimit env(tandem::ActionRepeat(MySimulator(), 4), 1000);
//
// A simulator that cannot be moved goes in behind a smart pointer.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "tandem/env/detail/wrapper.hpp"

namespace tandem {

/// Truncates an episode after that many steps.
template <class Inner>
class TimeLimit : public detail::Wrapper<Inner, std::int64_t> {
 public:
  TimeLimit(Inner environment, std::int64_t steps)
      : TimeLimit::Wrapper(std::move(environment)),
        limit_(detail::checked_number("TimeLimit's steps", steps, Range::at_least(1))) {}

  decltype(auto) reset(std::uint64_t seed) {
    this->kept() = 0;
    return this->inner().reset(seed);
  }
  auto step(const Action& action) {
    auto result = detail::as_step(this->inner().step(action));
    if (++this->kept() >= limit_) result.truncated = true;
    return result;
  }

 private:
  std::int64_t limit_;
};

/// Multiplies every reward. Returns are then in the new units too.
template <class Inner>
class RewardScale : public detail::Wrapper<Inner> {
 public:
  RewardScale(Inner environment, double factor)
      : RewardScale::Wrapper(std::move(environment)),
        factor_(detail::checked_number("RewardScale's factor", factor, {})) {}

  decltype(auto) reset(std::uint64_t seed) { return this->inner().reset(seed); }
  auto step(const Action& action) {
    auto result = detail::as_step(this->inner().step(action));
    result.reward *= factor_;
    return result;
  }

 private:
  double factor_;
};

/// Takes each action that many times, and sums the rewards. It stops early when the episode ends,
/// or when the mask forbids the action.
template <class Inner>
class ActionRepeat : public detail::Wrapper<Inner> {
 public:
  ActionRepeat(Inner environment, std::int64_t times)
      : ActionRepeat::Wrapper(std::move(environment)),
        times_(detail::checked_number("ActionRepeat's times", times, Range::at_least(1))) {}

  decltype(auto) reset(std::uint64_t seed) { return this->inner().reset(seed); }
  auto step(const Action& action) {
    reported_.clear();
    double earlier = 0;
    for (std::int64_t taken = 1;; ++taken) {
      auto result = detail::as_step(this->inner().step(action));
      ActionRepeat::Wrapper::report_info(reported_);
      earlier = result.reward += earlier;
      if (taken == times_ || result.terminated || result.truncated || !this->allows(action))
        return result;
    }
  }
  void report_info(EpisodeInfo& info) const { info.add(reported_); }
  void draw_frame(Canvas& canvas)
    requires detail::Draws<detail::Wrapper<Inner>>
  {
    ActionRepeat::Wrapper::draw_frame(canvas);
    canvas.stretch_step(static_cast<double>(times_));
  }

 private:
  std::int64_t times_;
  EpisodeInfo reported_;  // By the inner steps of the latest step.
};

/// Adds Gaussian noise of that deviation to the real elements of each observation: those of the
/// named `fields`, or else all. The noise follows from the episode's seed.
template <class Inner>
class ObservationNoise : public detail::Wrapper<Inner, Random> {
 public:
  ObservationNoise(Inner environment, double deviation, const std::vector<std::string>& fields = {})
      : ObservationNoise::Wrapper(std::move(environment)),
        deviation_(
            detail::checked_number("ObservationNoise's deviation", deviation, Range::at_least(0))),
        seen_(this->spec().observation),
        noisy_(detail::real_elements(seen_.space(), fields)) {}

  const Sample& reset(std::uint64_t seed) {
    // Not the seed itself, from which the simulator may draw too.
    this->kept() = Random(detail::derive_seed(seed, detail::SeedUse::noise, this->depth));
    return blur(this->inner().reset(seed));
  }
  Step<std::span<const float>> step(const Action& action) {
    const auto& result = this->inner().step(action);
    return detail::as_step(result, std::span<const float>(blur(result.observation)));
  }

 private:
  const Sample& blur(const Values& exact) {
    detail::copy_observation(exact, seen_);
    for (const Index element : noisy_)
      seen_.data()[element] += static_cast<float>(deviation_ * this->kept().normal());
    return seen_;
  }

  double deviation_;
  Sample seen_;
  std::vector<Index> noisy_;
};

/// Each action takes effect that many steps late. An episode's first action is held until the
/// second arrives. If the mask forbids a delayed action when its turn comes, the newest is taken.
template <class Inner>
class ActionDelay : public detail::Wrapper<Inner, std::vector<float>> {
 public:
  ActionDelay(Inner environment, std::int64_t steps)
      : ActionDelay::Wrapper(std::move(environment)),
        delay_(detail::checked_number("ActionDelay's steps", steps, Range::between(0, 1e4))),
        due_(this->spec().action) {}

  decltype(auto) reset(std::uint64_t seed) {
    this->kept().clear();
    return this->inner().reset(seed);
  }
  auto step(const Action& action) {
    detail::require_extents("the action", due_.space(), extents_of(Values(action)));
    std::vector<float>& waiting = this->kept();  // Oldest first.
    while (std::ssize(waiting) < (delay_ + 1) * std::ssize(due_))
      waiting.insert(waiting.end(), action.begin(), action.end());
    std::copy_n(waiting.begin(), due_.size(), due_.begin());
    waiting.erase(waiting.begin(), waiting.begin() + std::ssize(due_));
    return this->inner().step(this->allows(due_) ? std::as_const(due_) : action);
  }

 private:
  std::int64_t delay_;
  Action due_;
};

}  // namespace tandem
