// Every option that a config accepts changes what is learned.

#include <set>

#include "support/algorithms.hpp"
#include "support/reference.hpp"

namespace tandem::test {
namespace {

/// A setting, then any others that it needs in order to matter.
using Change = std::vector<std::string>;

const std::vector<Change> changes{
    {"seed=1"},
    {"gamma=0.5"},
    {"learning_rate=0.003"},
    {R"(learning_rate={"type": "cosine", "from": 0.01, "to": 0, "steps": 100})",
     "learning_rate=0.01"},
    {"network.hidden=[9]"},
    {"network.activation=gelu"},
    {"network.initializer=he"},
    {"network.output_scale=0.5"},
    {"network.layer_norm=true"},
    {"network.blocks=1"},
    {"optimizer.type=adamw", "optimizer=adam"},
    {"optimizer.beta1=0.5"},
    {"optimizer.beta2=0.5"},
    {"optimizer.epsilon=0.1"},
    {"optimizer.weight_decay=0.1"},
    {"optimizer.momentum=0.5", "optimizer=sgd"},
    {"optimizer.alpha=0.5", "optimizer=rmsprop"},
    {"max_gradient_norm=0.001"},
    {"max_gradient_value=0.001"},
    {"critic_network.hidden=[9]", "critic_network.hidden=[8]"},
    {"critic_learning_rate=0.1"},
    {"critic_optimizer=sgd"},
    {"batch_size=12"},
    {"replay.capacity=20"},
    {"warmup_steps=30"},
    {"update_every=2"},
    {"updates_per_round=2"},
    {"target_every=7"},
    {"tau=0.5", "target_every=2"},
    {"epsilon=0"},
    {"double_q=false", "learning_rate=0.05"},
    {"loss.type=squared", "loss=huber"},
    {"loss.threshold=0.1", "loss=huber"},
    {"noise.type=ornstein_uhlenbeck"},
    {"noise.sigma=0.5"},
    {"noise.theta=5", "noise.type=ornstein_uhlenbeck"},
    {"noise.dt=1", "noise.type=ornstein_uhlenbeck"},
    {"lambda=0.5"},
    {"entropy_coefficient=0.5"},
    {"value_coefficient=5"},
    {"distribution.initial_deviation=0.5", "distribution=gaussian"},
    {"distribution.type=squashed_gaussian"},
    {"shared_trunk=true"},
    {"history_len=2"},
    {"n_step=3"},
    {"n_critics=3"},
    {"dueling=true"},
    {"target_epsilon=0.5"},
    {"replay.prioritized={}"},
    {"replay.prioritized.alpha=1", "replay.prioritized={}"},
    {"replay.prioritized.beta=1", "replay.prioritized={}"},
    {"replay.prioritized.epsilon=1", "replay.prioritized={}"},
    {"policy_delay=3"},
    {"cloning_alpha=0.1"},
    {"target_noise=0.05"},
    {"target_noise_clip=0.05"},
    {"alpha=0.1"},
    {"learn_alpha=false"},
    {"target_entropy=0.6"},
    {"quantiles=4"},
    {"quantiles.count=5", "quantiles=4"},
    {"quantiles.dropped=2", "quantiles=4"},
    {"embedding_size=5"},
    {"population=4"},
    {"sigma=1"},
    {"network.embedder=shallow"},
    {"network.embedder.layers=[4]"},
    {"network.embedder.rescale=2"},
    {"network.embedder.offset=1"},
    {"network.embedder.clip_low=0"},
    {"network.embedder.clip_high=0"},
    {"network.embedder.activation=gelu", "network.embedder.layers=[4]"},
    {"normalize_observations=true"},
    {"normalize_rewards=true", "normalize_rewards=false"},
    {"rollout_steps=48"},
    {"epochs=2"},
    {"clip_range=0.001"},
    {"value_clip_range=0.001"},
    {"target_kl=1e-9"},
    {"normalize_advantages=false"},
    {"advantage_floor=5"},
    {"adaptive_kl=1e-9"},
    {"noise_steps=16"},
    {"unroll_steps=2"},
    {"rho_bar=0.5"},
    {"c_bar=0.5"},
    {"policy_lag=3"}};

/// The paths of a config's options. A schedule counts as one.
void list_options(const Json& node, const std::string& path, std::set<std::string>& out) {
  if (!node.is_object() || node.contains("from")) {
    out.insert(path);
    return;
  }
  for (const auto& item : node.items())
    list_options(item.value(), detail::text(path, path.empty() ? "" : ".", item.key()), out);
}

Weights learn_briefly(const SmallAlgorithm& algorithm, std::vector<std::string> settings) {
  settings.insert(settings.begin(), {algorithm.continuous ? "env=Pendulum-v1" : "env=CartPole-v1"});
  const Config config = algorithm.config(settings);
  Agent agent = config.make_agent();
  // Evolution strategies see only the order of the returns, which a change takes a while to
  // disturb.
  return train(agent, config.environment_factory(),
               {.steps = algorithm.name == "es" ? 12'000 : 200})
      .policy.weights();
}

}  // namespace

TEST_CASE("Every option of every algorithm has an effect", "[algorithms]") {
  REQUIRE(small_algorithms().size() == detail::entries_of(registry()).algorithms.size());
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    const Json defaults = Json::parse(algorithm.config().to_json());
    std::set<std::string> untried;
    list_options(defaults, "", untried);
    // These need other spaces or another backend, and have tests of their own.
    for (const char* key : {"algorithm", "env", "backend", "device", "precision", "network.module",
                            "network.embedders", "network.action_layer", "network.recurrent",
                            "critic_only", "distribution.by_field", "sequence_steps"})
      untried.erase(key);

    std::map<Change, Weights> baselines;
    for (const Change& change : changes) {
      const std::string path = change.front().substr(0, change.front().find('='));
      const std::string top = path.substr(0, path.find('.'));
      if (!defaults.contains(top)) continue;
      // These two are always on.
      if ((algorithm.name == "pqn" && path == "network.layer_norm") ||
          (algorithm.name == "td7" && path == "replay.prioritized")) {
        untried.erase(path);
        continue;
      }
      INFO(algorithm.name << " " << change.front());
      std::vector<std::string> settings(change.begin() + 1, change.end());
      Weights& without = baselines[settings];
      if (without.empty()) {
        without = learn_briefly(algorithm, settings);
        CHECK(learn_briefly(algorithm, settings) == without);
      }
      settings.push_back(change.front());
      CHECK(learn_briefly(algorithm, settings) != without);
      untried.erase(path);
      untried.erase(top);
    }
    INFO(algorithm.name << " has no row in changes for: "
                        << detail::text(std::vector(untried.begin(), untried.end())));
    CHECK(untried.empty());
  }
}

TEST_CASE("An option that is out of range or would be ignored is refused in C++ too",
          "[algorithms]") {
  CHECK_REFUSED("gamma is 1.5, but must be at least 0 and at most 1",
                Ppo(CartPole::spec(), {.gamma = 1.5}));
  CHECK_REFUSED("learning_rate.from is nan",
                Dqn(CartPole::spec(), {.learning_rate = not_a_number}));
  CHECK_REFUSED("optimizer.beta1 is 1", Impala(CartPole::spec(), {.optimizer = Adam{.beta1 = 1}}));
  CHECK_REFUSED("needs normalize_advantages",
                Ppo(CartPole::spec(), {.normalize_advantages = false, .advantage_floor = 0.1}));
  CHECK_REFUSED("'dropped' must be below 'count'",
                Sac(Pendulum::spec(), {.quantiles = {{.count = 4, .dropped = 4}}}));
  CHECK_REFUSED("needs their layers for its encoders",
                Td7(Pendulum::spec(), {.network = {.module = CustomModule{"own"}}}));
  CHECK_REFUSED("ornstein_uhlenbeck", Ddpg(Pendulum::spec(), {.noise = {.theta = 0.2}}));
  CHECK_REFUSED("applies to Gaussian actions",
                Ppo(CartPole::spec(), {.distribution = {.initial_deviation = 2}}));
  CHECK_REFUSED("applies to real fields",
                Ppo({Discrete(3), Discrete(2)}, {.normalize_observations = true}));
}

}  // namespace tandem::test
