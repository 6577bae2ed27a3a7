// Steps a second in self-play on Connect Four, against the same learner on a single-agent form of
// it, whose opponent moves at random inside `step`. It fails if self-play has under 70%.

#include <algorithm>
#include <cstdio>
#include <string>
#include <tandem/env/games/connect_four.hpp>
#include <tandem/tandem.hpp>
#include <vector>

namespace {

using namespace tandem;

class SoloConnectFour {
 public:
  static EnvironmentSpec spec() { return ConnectFour::spec().players[0].spaces; }

  ConnectFour::Observation reset(std::uint64_t seed) {
    random_ = Random(seed);
    board_ = {};
    return board_.observe(0);
  }
  Step<ConnectFour::Observation> step(const Action& action) {
    board_.drop(action.index());
    while (!board_.over() && board_.mover() == 1) {
      if (const Index column = random_.below(ConnectFour::columns); mask()[column])
        board_.drop(static_cast<int>(column));
    }
    const PlayerId winner = board_.winner();
    return {board_.observe(0), winner == 0 ? 1.0 : winner == 1 ? -1.0 : 0.0, board_.over()};
  }
  std::array<bool, ConnectFour::columns> mask() const { return board_.mask(0); }

 private:
  ConnectFour board_;
  Random random_;
};

double steps_a_second(const Config& config, bool alone) {
  Agent agent = config.make_agent();
  TrainOptions options = config.train_options();
  if (alone) options.self_play.reset();
  const TrainResult result = alone ? train(
                                         agent, [] { return SoloConnectFour(); }, options)
                                   : train(agent, config.environment_factory(), options);
  return static_cast<double>(result.steps) / result.train_seconds;
}

}  // namespace

int main() {
  const std::string plain = R"({"algorithm": "ppo", "env": "ConnectFour-v0", "self_play": {}})";
  const std::vector<std::pair<const char*, Config>> cases{
      {"ppo-connect-four", Config::load("ppo-connect-four", {"steps=500000", "evaluation=null"})},
      {"PPO's defaults, 1 game", Config::parse(plain, {"steps=100000", "evaluation=null"})},
      {"PPO's defaults, 64 games",
       Config::parse(plain, {"steps=100000", "evaluation=null", "environments=64"})},
      {"A 64x64 shared trunk, 2 epochs, 256 games",
       Config::parse(plain, {"steps=1000000", "evaluation=null", "environments=256", "epochs=2",
                             "batch_size=512", "rollout_steps=8192", "shared_trunk=true"})}};
  bool fast_enough = true;
  std::printf("| Run | Single agent | Self-play | Share |\n|---|---|---|---|\n");
  for (const auto& [name, config] : cases) {
    double alone = 0;
    double together = 0;
    for (int repeat = 0; repeat < 3; ++repeat) {
      alone = std::max(alone, steps_a_second(config, /*alone=*/true));
      together = std::max(together, steps_a_second(config, /*alone=*/false));
    }
    std::printf("| %s | %.0f | %.0f | %.0f%% |\n", name, alone, together, 100 * together / alone);
    fast_enough = fast_enough && together >= 0.7 * alone;
  }
  return fast_enough ? 0 : 1;
}
