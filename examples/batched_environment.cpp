// A natively batched simulator: one call steps 64 pucks, each of which has to slide to position 0.

#include <cmath>
#include <cstdint>
#include <iostream>
#include <tandem/tandem.hpp>
#include <vector>

namespace {

class Pucks : public tandem::EnvironmentBatch {
 public:
  explicit Pucks(tandem::Index count) : positions_(count), steps_(count) {}

  tandem::EnvironmentSpec spec() const override {
    return {.observation = tandem::Box({1}), .action = tandem::Box({1}, -0.1, 0.1)};
  }
  tandem::Index size() const override { return std::ssize(positions_); }

  void reset(tandem::Index i, std::uint64_t seed, const tandem::StepBuffers& out) override {
    positions_[i] = static_cast<float>(tandem::Random(seed).uniform(-1, 1));
    steps_[i] = 0;
    out.observations(i, 0) = positions_[i];
  }

  void step(tandem::ConstMatrixView actions, const tandem::StepBuffers& out) override {
    for (tandem::Index i = 0; i < size(); ++i) {
      positions_[i] += actions(i, 0);
      out.observations(i, 0) = positions_[i];
      out.rewards[i] = -std::abs(positions_[i]);
      out.terminated[i] = std::abs(positions_[i]) < 0.05F ? 1 : 0;
      out.truncated[i] = ++steps_[i] == 50 ? 1 : 0;
    }
  }

 private:
  std::vector<float> positions_;
  std::vector<int> steps_;
};

}  // namespace

int main() {
  Pucks pucks(64);
  tandem::Ppo agent(pucks.spec(), {.learning_rate = 1e-3, .batch_size = 256, .epochs = 4});
  tandem::train(agent, pucks, {.steps = 60'000});

  const double score = tandem::evaluate(agent.policy(), pucks).mean_return;
  std::cout << "Mean return: " << score << '\n';
  // Sliding straight at top speed scores about -1.5, and standing still about -25.
  return score > -2.5 ? 0 : 1;
}
