// PPO learns CartPole inside a web page. In each frame, index.html calls `learn` and `play`.

#include <array>
#include <optional>
#include <tandem/tandem.hpp>
#include <utility>
#include <vector>

namespace {

constexpr std::int64_t total_steps = 100'000;
constexpr std::size_t copies = 8;
constexpr int rollout_length = 64;

struct Training {
  explicit Training(int seed)
      : agent(tandem::CartPole::spec(),
              {.seed = seed,
               .gamma = 0.98,
               .learning_rate = tandem::Schedule::linear(3e-3, 0, total_steps),
               .network = {.hidden = {32, 32}},
               .batch_size = 256,
               .lambda = 0.8,
               .rollout_steps = copies * rollout_length,
               .epochs = 8,
               .clip_range = tandem::Schedule::linear(0.2, 0, total_steps)}),
        random(seed) {
    for (std::size_t i = 0; i < copies; ++i)
      observations[i] = carts[i].reset(random.below(1'000'000));
    shown_observation = shown.reset(seed);
  }

  /// Each cart is a stream of its own, and one pass of the network acts for all.
  void step_carts() {
    const tandem::Matrix actions = agent.act_batch(streams, observations);
    std::array<double, copies> rewards{};
    std::array<bool, copies> fell{};
    std::array<bool, copies> timed_out{};
    for (std::size_t i = 0; i < copies; ++i) {
      const auto step = carts[i].step(tandem::Action(agent.spec().action, actions.row(i)));
      observations[i] = step.observation;
      rewards[i] = step.reward;
      fell[i] = step.terminated;
      timed_out[i] = step.truncated;
    }
    agent.observe_batch(streams, {.rewards = rewards,
                                  .next_observations = observations,
                                  .terminated = fell,
                                  .truncated = timed_out});
    for (std::size_t i = 0; i < copies; ++i) {
      returns[i] += rewards[i];
      if (!fell[i] && !timed_out[i]) continue;
      recent_return += (std::exchange(returns[i], 0) - recent_return) / 10;
      observations[i] = carts[i].reset(random.below(1'000'000));
    }
  }

  tandem::Ppo<> agent;
  tandem::Policy policy = agent.policy();
  tandem::Random random;
  std::array<tandem::StreamId, copies> streams{0, 1, 2, 3, 4, 5, 6, 7};
  std::array<tandem::CartPole, copies> carts;
  std::array<tandem::CartPole::Observation, copies> observations{};
  std::array<double, copies> returns{};
  double recent_return = 0;

  /// The cart on the page, which the latest policy drives.
  tandem::CartPole shown;
  tandem::CartPole::Observation shown_observation{};
  tandem::Canvas canvas;
  std::vector<std::byte> file;
};

// The page holds no object of its own, only these functions.
std::optional<Training> training;

}  // namespace

extern "C" {

void start(int seed) { training.emplace(seed); }

/// One rollout and its updates. Returns the share of the run that is done.
double learn() {
  for (int step = 0; step < rollout_length; ++step) training->step_carts();
  training->agent.update();
  training->policy = training->agent.policy();
  return static_cast<double>(training->agent.steps()) / total_steps;
}

double recent_return() { return training->recent_return; }

double final_score() {
  tandem::CartPole env;
  return tandem::evaluate(training->policy, env, {.episodes = 100}).mean_return;
}

/// Moves the cart on the page by a step, and returns its picture: [height, width, 3] bytes.
const std::uint8_t* play() {
  Training& run = *training;
  const auto step = run.shown.step(run.policy.act(run.shown_observation));
  const bool ended = step.terminated || step.truncated;
  run.shown_observation = ended ? run.shown.reset(run.agent.steps()) : step.observation;
  run.shown.draw_frame(run.canvas);
  return run.canvas.pixels().data();
}
int picture_width() { return static_cast<int>(training->canvas.format().width); }
int picture_height() { return static_cast<int>(training->canvas.format().height); }

/// The policy's file, which `tandem::Policy::load` reads on any platform.
const std::byte* policy_file() {
  training->file = training->policy.to_bytes();
  return training->file.data();
}
int policy_file_size() { return static_cast<int>(training->file.size()); }
}
