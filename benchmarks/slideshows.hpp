#pragma once

// Environments that cost next to nothing and have the spaces of real tasks. They use only version
// 1's interface, so that they build against any release.

#include <algorithm>
#include <memory>
#include <tandem/tandem.hpp>
#include <vector>

#ifdef TANDEM_WITH_TORCH
#include <tandem/torch/network.hpp>
#endif

namespace tandem::benchmark {

/// Shows recorded observations in turn. An episode has from 151 to 200 steps.
class Slideshow : public EnvironmentBatch {
 public:
  Slideshow(EnvironmentSpec spaces, Index copies)
      : spec_(std::move(spaces)), slides_(257, spec_.observation.size()), steps_left_(copies) {
    Random random(1);
    const bool bytes = spec_.observation.fields().front().kind == Kind::byte;
    for (float& value : slides_.flat())
      value = static_cast<float>(!bytes ? random.uniform(-1, 1) : random.below(10) == 0 ? 255 : 0);
  }

  EnvironmentSpec spec() const override { return spec_; }
  Index size() const override { return std::ssize(steps_left_); }

  void reset(Index copy, std::uint64_t seed, const StepBuffers& out) override {
    steps_left_[copy] = 200 - static_cast<int>(seed % 50);
    show(out.observations.row(copy));
  }

  void step(ConstMatrixView actions, const StepBuffers& out) override {
    for (Index copy = 0; copy < size(); ++copy) {
      show(out.observations.row(copy));
      out.rewards[copy] = actions(copy, 0) / 100;
      out.terminated[copy] = --steps_left_[copy] == 0 ? 1 : 0;
      out.truncated[copy] = 0;
    }
  }

 private:
  void show(std::span<float> place) {
    std::ranges::copy(slides_.row(shown_++ % slides_.rows()), place.begin());
  }

  EnvironmentSpec spec_;
  Matrix slides_;
  std::vector<int> steps_left_;
  Index shown_ = 0;
};

inline Registry with_slideshows() {
  const std::map<std::string, EnvironmentSpec> tasks{
      {"Arcade", {Box({118}), Discrete(3)}},
      {"Legs", {Box({48}), Box({12}, -1, 1)}},
      {"Cheetah", {Box({17}), Box({6}, -1, 1)}},
      {"Grid", {Image({4, 10, 10}), Discrete(6)}},
      {"Screen", {Image({4, 84, 84}), Discrete(6)}},
      {"Colour", {Image({3, 64, 64}), Discrete(15)}}};
  Registry registry;
#ifdef TANDEM_WITH_TORCH
  add_backend<Torch>(registry);
#endif
  for (const auto& [name, spaces] : tasks) {
    registry.add_environment(name, BatchFactory([own = spaces](Index copies) {
                               return std::make_unique<Slideshow>(own, copies);
                             }));
  }
  return registry;
}

}  // namespace tandem::benchmark
