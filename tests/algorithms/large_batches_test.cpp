// Batches that the dense backend takes in several blocks.

#include "platform/thread_pool.hpp"
#include "support/scenery.hpp"
#include "support/testing.hpp"
#include "support/walk.hpp"
#include "tandem/config/stock_algorithms.hpp"

namespace tandem::test {
namespace {

/// Tandem knows it only through the `Network` concept, and so gives it each batch whole.
struct WholeNetwork : DenseNetwork<> {
  explicit WholeNetwork(DenseNetwork<> plain) : DenseNetwork<>(std::move(plain)) {}
  WholeNetwork twin() const { return WholeNetwork(DenseNetwork<>::twin()); }
};

struct Whole {
  using Network = WholeNetwork;
  static constexpr std::string_view name = "whole";

  static Network network(const NetworkSpec& spec, std::uint64_t seed) {
    return Network(DenseNetwork<>(spec, seed));
  }
};

struct LargeCase {
  std::string algorithm;
  std::vector<std::string> settings{};
  Space action = Box({2}, -1, 1);
  Space observation = Dict({{"gear", Discrete(3)}, {"speed", Box({4})}});
  bool masked = false;
};

std::vector<LargeCase> large_cases() {
  const Space choices = Dict({{"fire", MultiBinary()}, {"move", MultiDiscrete({3, 2})}});
  const Space mixed = Dict({{"move", Discrete(3)}, {"aim", Box({2}, 1, 2)}, {"free", Box({2})}});
  const Space image = Dict({{"eye", Image({2, 6, 6})}, {"foes", Box({3, 2})}});
  const std::string convolved = R"(network.embedders={"eye": {"layers": [{"size": 3, "kernel": 3}]},
      "foes": {"layers": [4], "entities": {"attention": 1}}})";
  const std::string batch_norm = R"(network.embedder={"layers": [6], "batch_norm": true})";
  return {{"dqn", {"replay.prioritized={}", "dueling=true", "n_step=2"}, choices, Box({3}), true},
          {"dqn", {convolved}, Discrete(3), image},
          {"dqn", {"replay.prioritized={}", "quantiles=5"}, choices},
          {"dqn", {batch_norm}, Discrete(3)},
          {"ddpg", {"replay.prioritized={}"}},
          {"td3", {"policy_delay=1", "network.layer_norm=true"}},
          {"sac", {"n_critics=3", R"(critic_only=["gear"])"}},
          {"sac", {batch_norm}},
          {"sac", {"replay.prioritized={}", R"(quantiles={"count": 5, "dropped": 1})"}},
          {"td7", {"policy_delay=1"}},
          {"ppo", {"entropy_coefficient=0.1", "normalize_observations=true"}, mixed},
          {"ppo", {"shared_trunk=true"}, choices, Box({3}), true},
          {"ppo", {"network.recurrent={\"type\": \"lstm\", \"size\": 5}"}, mixed},
          {"ppo", {convolved}, Discrete(3), image},
          {"ppo", {batch_norm, "distribution=squashed_gaussian"}},
          {"impala", {}, mixed},
          {"impala", {"network.recurrent={\"type\": \"gru\", \"size\": 5}"}}};
}

/// How far each weight moves in a first round of two updates on 700 rows, or in IMPALA's one. Plain
/// gradient descent neither hides nor magnifies an error.
Weights first_round(const LargeCase& one, const std::string& backend) {
  static const Registry with_whole = [] {
    Registry made;
    add_backend<Whole>(made);
    return made;
  }();
  std::vector<std::string> settings{"algorithm=" + one.algorithm,
                                    "backend=" + backend,
                                    "network.hidden=[16]",
                                    "batch_size=700",
                                    "optimizer=sgd",
                                    "learning_rate=0.1"};
  if (one.algorithm == "ppo") {
    settings.insert(settings.end(), {"rollout_steps=700", "epochs=2"});
  } else if (one.algorithm != "impala") {
    settings.insert(settings.end(),
                    {"warmup_steps=200", "updates_per_round=2", "replay.capacity=1000"});
  }
  settings.insert(settings.end(), one.settings.begin(), one.settings.end());
  Agent agent = Config::parse("{}", settings, with_whole)
                    .make_agent({one.observation, one.action, one.masked});
  const auto numbers = [&] {
    Weights all;
    for (const auto& [name, bytes] : tensors_of(agent)) {
      if (!name.ends_with(".weight") && !name.ends_with(".bias") &&
          !name.ends_with("log_deviations"))
        continue;
      all[name].values.resize(bytes.size() / sizeof(float));
      std::ranges::copy(bytes, reinterpret_cast<std::byte*>(all[name].values.data()));
    }
    return all;
  };
  const Weights start = numbers();
  Scenery world{agent.spec()};
  for (world.next(); !agent.update_due(); agent.observe(world.next()))
    agent.act(world.observation, world.mask);
  agent.update();
  Weights moved = numbers();
  // Such as the optimizer's state, which its first step makes.
  std::erase_if(moved, [&](const auto& entry) { return !start.contains(entry.first); });
  for (auto& [name, data] : moved)
    std::ranges::transform(data.values, start.at(name).values, data.values.begin(), std::minus());
  return moved;
}

/// PPO that compares the values that its rollout came with against the network's own.
template <Backend B>
class Revaluing : public detail::PpoAlgorithm<B> {
 public:
  using detail::PpoAlgorithm<B>::PpoAlgorithm;

  static inline Index asked_rows = 0;
  static inline Index all_rows = 0;

  std::span<const float> values(const NetworkInput& input) {
    asked_rows += input.observations.rows();
    return detail::PpoAlgorithm<B>::values(input);
  }
  void prepare(const RolloutBatch& rollout) {
    all_rows += rollout.rows();
    CHECK(distance(rollout.values, detail::PpoAlgorithm<B>::values(rollout.input)) < 1e-5);
    detail::PpoAlgorithm<B>::prepare(rollout);
  }
};

}  // namespace

TEST_CASE("Blocks of rows add up to the whole batch's update", "[algorithms]") {
  for (const LargeCase& one : large_cases()) {
    INFO(one.algorithm << ": " << detail::text(one.settings));
    const std::vector<float> whole = flat(first_round(one, "whole"));
    const double furthest = distance(whole, std::vector<float>(whole.size()));
    REQUIRE(furthest > 1e-3);
    CHECK(distance(flat(first_round(one, "dense")), whole) < 1e-4 * furthest);
  }
}

TEST_CASE("A large update has the same bits on any number of threads", "[algorithms]") {
  std::vector<LargeCase> cases = large_cases();
  cases.push_back({"sac", {R"(network.embedder={"layers": [6], "dropout": 0.3})"}});
  cases.push_back({"ppo", {"batch_size=5000", "rollout_steps=5000", "network.hidden=[64, 64]"}});
  for (const LargeCase& one : cases) {
    const std::vector<float> alone = flat(first_round(one, "dense"));
    for (const Index threads : {3, 16}) {
      INFO(one.algorithm << " on " << threads << " threads: " << detail::text(one.settings));
      detail::ThreadPool pool(threads, threads);
      const detail::ThreadPool::Scope scope(pool);
      CHECK((flat(first_round(one, "dense")) == alone));
    }
  }
}

TEMPLATE_TEST_CASE("The values kept from acting are those that the learner would compute",
                   "[algorithms]", EVERY_BACKEND) {
  for (const bool recurrent : {false, true}) {
    // A host that does not learn at once acts on, with weights that are about to change.
    for (const int learns_every : {1, 50}) {
      CAPTURE(recurrent, learns_every);
      PpoOptions options{.learning_rate = 0.01,
                         .network = {.hidden = {8}},
                         .batch_size = 32,
                         .shared_trunk = true,
                         .normalize_observations = true,
                         .rollout_steps = 64,
                         .epochs = 2};
      if (recurrent) options.network.recurrent = {Cell::lstm, 4};
      AgentOf<Revaluing, TestType> agent({Box({3}), Discrete(2)}, options);
      Revaluing<TestType>::asked_rows = Revaluing<TestType>::all_rows = 0;
      Scenery world{agent.spec()};
      world.next();
      for (int step = 1; step <= 400; ++step) {
        agent.act(world.observation);
        agent.observe(world.next());
        if (step % learns_every == 0) agent.update();
      }
      REQUIRE(Revaluing<TestType>::all_rows > 300);
      if (learns_every == 1)
        CHECK(Revaluing<TestType>::asked_rows < Revaluing<TestType>::all_rows / 2);
    }
  }
}

TEST_CASE("They are not kept if the host has written weights since", "[algorithms]") {
  AgentOf<Revaluing> agent({Box({3}), Discrete(2)}, {.shared_trunk = true, .rollout_steps = 64});
  Revaluing<Dense>::all_rows = 0;
  Scenery world{agent.spec()};
  for (world.next(); !agent.update_due(); agent.observe(world.next())) {
    if (agent.steps() == 40) {
      const auto& bias = agent.model().policy.network().parameters().back();
      ArrayData data = bias.read();
      data.values.back() += 3;
      bias.write(data);
    }
    agent.act(world.observation);
  }
  agent.update();
  CHECK(Revaluing<Dense>::all_rows >= 64);
}

}  // namespace tandem::test
