#include "platform/system.hpp"
#include "support/exported_c.hpp"
#include "support/walk.hpp"

namespace tandem::test {
namespace {

/// Random observations and masks that follow from the seed and the step, with rare glitches.
struct NoisyWorld {
  EnvironmentSpec spaces;
  bool glitches = false;
  std::uint64_t seed = 0;
  std::uint64_t time = 0;

  EnvironmentSpec spec() const { return spaces; }
  Scenery now() const {
    Scenery scenery{spaces, Random(detail::derive_seed(seed, time))};
    scenery.next();
    return scenery;
  }
  std::vector<float> reset(std::uint64_t start) {
    seed = start;
    time = 0;
    return now().observation;
  }
  Step<> step(const Action& action) {
    ++time;
    Scenery scenery = now();
    Random& random = scenery.random;
    Step<> made{scenery.observation, std::tanh(action[0]) + random.normal(), random.below(12) == 0,
                time == 15};
    if (!glitches) return made;
    // The last field is real in every space that is drawn.
    if (random.below(100) == 0) made.observation.back() = 1e6;
    if (random.below(100) == 0) made.observation.back() = not_a_number;
    if (random.below(100) == 0) made.reward = -1e6;
    return made;
  }
  std::vector<std::byte> save_state() const { return detail::pack_state(seed, time); }
  void load_state(std::span<const std::byte> state) { detail::unpack_state(state, seed, time); }
};

struct MaskedWorld : NoisyWorld {
  std::vector<float> mask() const { return now().mask; }
};

/// One drawn run. A new feature adds its settings to the lists in `draw`.
struct DrawnCase {
  SmallAlgorithm algorithm;
  EnvironmentSpec spec{};
  std::vector<std::string> settings{};
  bool glitches = false;
  std::int64_t pause = 0;

  TrainResult train(const std::filesystem::path& path, std::optional<std::int64_t> stop_after,
                    const std::filesystem::path& resume = {}) const {
    const Config config = algorithm.config(settings);
    Agent agent = config.make_agent(spec);
    TrainOptions options = config.train_options();
    options.checkpoint.path = path;
    options.stop_after = stop_after;
    options.resume = resume;
    NoisyWorld world{spec, glitches};
    return spec.masked ? tandem::train(
                             agent, [&] { return MaskedWorld{world}; }, options)
                       : tandem::train(agent, [&] { return world; }, options);
  }
};

template <class T>
T one_of(Random& random, const std::vector<T>& all) {
  return all[random.below(std::ssize(all))];
}

EnvironmentSpec draw_spaces(const SmallAlgorithm& algorithm, Random& random) {
  const auto observation = one_of<Space>(random, {Box({3}), Box({2, 2}), Box({4, 3}),
                                                  Dict({{"gear", Discrete(3, -1)},
                                                        {"lamps", MultiBinary({2})},
                                                        {"ram", Image({5})},
                                                        {"speed", Box({2})}})});
  // Mostly an action that the algorithm takes.
  const bool discrete = random.below(8) == 0
                            ? !algorithm.discrete
                            : algorithm.discrete && (!algorithm.continuous || random.below(2) == 0);
  if (!discrete) {
    return {observation,
            one_of<Space>(
                random, {Box({1}, -1, 1), Box({2}, {0, -0.2}, {5, 0.8}), Box({2}, -2, 2), Box({2}),
                         Dict({{"fire", MultiBinary()}, {"aim", Box({1}, 0, 1)}})})};
  }
  if (random.below(3) == 0) return {observation, MultiDiscrete({3, 2}), true};
  return {observation,
          one_of<Space>(random, {Discrete(4, -1), MultiDiscrete({3, 2}), MultiBinary({2})})};
}

void draw_layers(DrawnCase& made, Random& random) {
  if (random.below(8) == 0) {
    made.settings.insert(
        made.settings.end(),
        {"network.recurrent.size=3",
         "network.recurrent.type=" + one_of<std::string>(random, {"lstm", "gru", "mingru"})});
  }
  if (made.spec.observation == Box({4, 3})) {
    made.settings.push_back(
        "network.embedder=" +
        one_of<std::string>(
            random,
            {R"({"layers": [4], "entities": "max"})",
             R"({"layers": [4], "entities": {"pool": "average", "attention": 1}})",
             R"({"layers": [{"size": 3, "kernel": 2, "padding": "same", "pool": 2, "blocks": 1}]})",
             R"({"layers": [{"size": 3, "kernel": 2}], "dimensions": 1, "batch_norm": true})",
             R"({"layers": [5], "dropout": 0.2})"}));
  }
}

DrawnCase draw(std::uint64_t number) {
  using Settings = std::vector<std::string>;
  const Settings any{
      "history_len=3",
      "network.layer_norm=true",
      "network.activation=gelu",
      "network.blocks=1",
      "optimizer=rmsprop",
      "optimizer=sgd",
      "gamma=1",
      "max_gradient_value=0.1",
      "network.hidden=[]",
      R"(learning_rate={"type": "linear", "from": 0.01, "to": 0, "share": 1})",
#ifdef TANDEM_TEST_TORCH
      "backend=torch",
#endif
  };
  const Settings replay{"replay.prioritized={}",
                        "n_step=3",
                        "replay.capacity=40",
                        "update_every=5",
                        "updates_per_round=3",
                        "target_every=4",
                        "loss=huber",
                        "normalize_observations=true",
                        "normalize_rewards=true"};
  const Settings rollout{"normalize_observations=true",
                         "normalize_rewards=true",
                         "shared_trunk=true",
                         "distribution=gaussian",
                         "distribution=squashed_gaussian",
                         "entropy_coefficient=0.1",
                         "critic_learning_rate=0.02",
                         "batch_size=7",
                         R"(critic_only=["gear"])"};
  const Settings quantiles{"quantiles=5", R"(quantiles={"count": 4, "dropped": 1})"};
  const std::map<std::string, std::vector<Settings>> own{
      {"dqn", {replay, quantiles, {"dueling=true", "double_q=false"}}},
      {"ddpg", {replay, quantiles, {"noise.type=ornstein_uhlenbeck", "n_critics=2"}}},
      {"td3", {replay, quantiles, {"policy_delay=3"}}},
      {"sac", {replay, quantiles, {"learn_alpha=false", "n_critics=3", "noise_steps=8"}}},
      {"td7", {replay, {"policy_delay=3", "n_critics=1", "replay.prioritized.alpha=0"}}},
      {"es", {{"normalize_observations=true", "population=2"}}},
      {"ppo",
       {rollout,
        {"target_kl=0.001", "value_clip_range=0.1", "rollout_steps=150", "adaptive_kl=0.001"}}},
      {"pqn", {{"normalize_observations=true", "normalize_rewards=true", "rollout_steps=150"}}},
      {"impala", {rollout, {"policy_lag=0", "policy_lag=3", "unroll_steps=1"}}}};

  Random random(detail::derive_seed(17, number));
  DrawnCase made{one_of(random, small_algorithms())};
  made.spec = draw_spaces(made.algorithm, random);
  made.glitches = random.below(2) == 0;
  made.pause = random.below(200);
  made.settings = {detail::text("seed=", number),
                   "steps=200",
                   "max_bad_episodes=100",
                   detail::text("environments=", 1 + random.below(3)),
                   detail::text("threads=", 1 + random.below(3) / 2),
                   R"(evaluation={"every": 70, "episodes": 2, "final_episodes": 2})"};
  std::vector<Settings> lists = own.at(made.algorithm.name);
  lists.push_back(any);
  for (const Settings& list : lists)
    std::ranges::copy_if(list, std::back_inserter(made.settings),
                         [&](const auto&) { return random.below(5) == 0; });
  // A wild value that comes three times counts as real, and plain SGD rightly diverges on it.
  if (made.glitches) std::erase(made.settings, "optimizer=sgd");
  draw_layers(made, random);
  return made;
}

/// Whether the refusal names one of the case's settings, or else its algorithm and its action.
bool names_its_cause(const std::string& message, const DrawnCase& drawn) {
  const auto has = [&](const std::string& word) { return message.find(word) != std::string::npos; };
  return (has(drawn.algorithm.name) && has("action")) || has("'gear'") ||
         std::ranges::any_of(drawn.settings, [&](const std::string& setting) {
           const std::string key = setting.substr(0, setting.find('='));
           if (!key.starts_with("network.")) return key != "steps" && has(key);
           const std::string own = key.substr(key.find('.') + 1);
           return has(own.substr(0, own.find('.'))) ||
                  (own == "embedder" && (has("dropout") || has("batch_norm")));
         });
}

void check_case(const DrawnCase& drawn, std::uint64_t number) {
  try {
    drawn.algorithm.config(drawn.settings).make_agent(drawn.spec);
  } catch (const InputError& error) {
    INFO(error.what());
    CHECK(names_its_cause(error.what(), drawn));
    return;
  }
  const ScratchFolder folder;
  const TrainResult whole = drawn.train(folder / "whole", {});
  CHECK((all_finite(whole.policy.weights()) &&
         std::isfinite(whole.score.value_or(Evaluation{not_a_number}).mean_return)));

  drawn.train(folder / "parts", drawn.pause);
  CHECK(drawn.train(folder / "parts", {}, folder / "parts").steps >= 200);
  const bool threaded = drawn.algorithm.config(drawn.settings).train_options().threads > 1;
  if (!threaded || drawn.algorithm.name != "impala") {
    Tensors expected = tensors_of(folder / "whole");
    Tensors resumed = tensors_of(folder / "parts");
    // A pause moves PPO's chunks, and so the steps at which it evaluates and counts its workers.
    for (Tensors* tensors : {&expected, &resumed}) {
      if (threaded && drawn.algorithm.has_epochs())
        std::erase_if(*tensors, [](const auto& entry) {
          return !entry.first.starts_with("policy/") && !entry.first.starts_with("optimizers/");
        });
    }
    const std::string differing = differences(expected, resumed);
    INFO(differing);
    CHECK(differing.empty());
  }

  CHECK(Policy::from_bytes(whole.policy.to_bytes()).weights() == whole.policy.weights());
  // `./dev verify combinations` gives these to ONNX Runtime.
  if (const std::string kept = detail::environment_variable("TANDEM_POLICIES");
      !kept.empty() && number % 8 == 1)
    whole.policy.save(std::filesystem::path(kept) / detail::text(number, ".safetensors"));
#ifndef _WIN32
  // Compiling takes longer than all the rest.
  if (number % 8 == 0) check_export(whole.policy, "-O0");
#endif
}

}  // namespace

TEST_CASE("Any combination is refused by name, or stays finite, resumes and exports", "[run]") {
  const std::string wanted = detail::environment_variable("TANDEM_CASES");
  const std::uint64_t cases = wanted.empty() ? 60 : std::stoull(wanted);
  for (std::uint64_t number = 0; number < cases; ++number) {
    const DrawnCase drawn = draw(number);
    INFO("case " << number << ": " << drawn.algorithm.name << ", " << detail::text(drawn.settings)
                 << ", paused at " << drawn.pause);
    CHECK_NOTHROW(check_case(drawn, number));
  }
}

}  // namespace tandem::test
