// The whole tandem command, over an environment, an optimizer, a loss and an algorithm of your own:
//
//     example_own_command list
//     example_own_command train examples/own_command.json

#include <algorithm>
#include <cmath>
#include <tandem/tandem.hpp>

namespace {

/// Walk left or right until you reach the door in the middle, which pays 1.
class Corridor {
 public:
  static tandem::EnvironmentSpec spec() {
    return {.observation = tandem::Discrete(9, -4), .action = tandem::Discrete(2)};
  }

  int reset(std::uint64_t seed) {
    steps_ = 0;
    return position_ = tandem::Random(seed).below(2) == 0 ? -4 : 4;
  }
  tandem::Step<int> step(const tandem::Action& action) {
    position_ = std::clamp(position_ + 2 * action.index() - 1, -4, 4);
    return {.observation = position_,
            .reward = position_ == 0 ? 1.0 : 0.0,
            .terminated = position_ == 0,
            .truncated = ++steps_ == 20};
  }

 private:
  int position_ = 0;
  int steps_ = 0;
};

/// Steps by the gradient's sign. `fields` makes its members keys of a config.
struct SignDescent {
  double dead_zone = 0;

  static int state_size() { return 0; }
  void update(const tandem::OptimizerStep& step) const {
    for (std::size_t i = 0; i < step.weights.size(); ++i) {
      if (std::abs(step.gradients[i]) <= dead_zone) continue;
      step.weights[i] -= static_cast<float>(std::copysign(step.learning_rate, step.gradients[i]));
    }
  }
  void fields(tandem::Fields& table) {
    table.add("dead_zone", dead_zone, "Smaller gradients are ignored.", tandem::Range::at_least(0));
  }
};

tandem::LossTerm log_cosh(float error) { return {std::log(std::cosh(error)), std::tanh(error)}; }

struct CautiousOptions {
  std::int64_t seed = 0;
  double caution = 0.5;
  tandem::AnyOptimizer optimizer{};
  tandem::AnyLoss loss = tandem::Huber{};

  void fields(tandem::Fields& table) {
    table.add("seed", seed, "Decides every random number.", tandem::Range::at_least(0));
    table.add("caution", caution, "Nearer to 1 explores less.", tandem::Range::below_one());
    table.add("optimizer", optimizer, "A registered optimizer.");
    table.add("loss", loss, "A registered loss.");
  }
};

/// An algorithm is an agent type with its `Options`. This one is a stock one with options of its
/// own.
struct CautiousDqn : tandem::Dqn<> {
  using Options = CautiousOptions;

  CautiousDqn(const tandem::EnvironmentSpec& environment, const Options& options,
              const tandem::Dense& backend)
      : Dqn(environment,
            {.seed = options.seed,
             .gamma = 0.8,
             .learning_rate = 3e-4,
             .optimizer = options.optimizer,
             .loss = options.loss,
             .epsilon = 1 - options.caution},
            backend) {}
};

}  // namespace

int main(int argc, char** argv) {
  tandem::Registry registry;
  registry.add_environment("Corridor", [] { return Corridor(); })
      .add_optimizer("sign", SignDescent())
      .add_loss("log-cosh", &log_cosh)
      .add_algorithm<CautiousDqn>("cautious-dqn");
  return tandem::run_command(argc, argv, registry);
}
