#include "support/sampling.hpp"

#include "policy/policy_data.hpp"

namespace tandem::test {
namespace {

constexpr int draws = 4000;

/// Its outputs are `outputs`, whatever it sees.
Policy fixed_policy(Agent agent, std::vector<float> outputs) {
  Weights weights = agent.policy().weights();
  std::ranges::fill(weights.at("output.weight").values, 0);
  weights.at("output.bias").values = std::move(outputs);
  return agent.policy().with_weights(weights);
}

/// Each element's draws.
std::vector<std::vector<float>> draws_of(const std::function<Action()>& draw) {
  std::vector<std::vector<float>> all;
  for (int i = 0; i < draws; ++i) {
    const Action action = draw();
    all.resize(action.size());
    for (std::size_t element = 0; element < action.size(); ++element)
      all[element].push_back(action.data()[element]);
  }
  return all;
}

/// The largest gap between two empirical distribution functions (Kolmogorov and Smirnov).
double distribution_gap(std::vector<float> one, std::vector<float> other) {
  std::ranges::sort(one);
  std::ranges::sort(other);
  std::ptrdiff_t gap = 0;
  for (const float x : one)
    gap = std::max(gap, std::abs((std::ranges::upper_bound(one, x) - one.begin()) -
                                 (std::ranges::upper_bound(other, x) - other.begin())));
  return static_cast<double>(gap) / draws;
}

}  // namespace

TEST_CASE("Probabilities are the softmax at the temperature, and draws follow them", "[policy]") {
  const EnvironmentSpec spec{Box({1}), Dict({{"fire", MultiBinary()}, {"move", Discrete(4, -1)}}),
                             true};
  const Policy policy =
      fixed_policy(Ppo(spec), {std::log(3.0F), 0, std::log(2.0F), 50, std::log(4.0F)});
  const std::array mask{1, 1, 0, 1};
  const std::map<double, std::vector<double>> expected{
      {0, {1.0 / 4, 3.0 / 4, 1.0 / 7, 2.0 / 7, 0, 4.0 / 7}},
      {1, {1.0 / 4, 3.0 / 4, 1.0 / 7, 2.0 / 7, 0, 4.0 / 7}},
      {0.5, {1.0 / 10, 9.0 / 10, 1.0 / 21, 4.0 / 21, 0, 16.0 / 21}},
      {1e-30, {0, 1, 0, 0, 0, 1}},
      {1e6, {0.5, 0.5, 1.0 / 3, 1.0 / 3, 0, 1.0 / 3}}};
  for (const auto& [temperature, probabilities] : expected) {
    INFO(temperature);
    Policy::State state;
    state.set_sampling({temperature, 1});
    ActionDetails details;
    std::vector<double> shares(6);
    for (int i = 0; i < draws; ++i) {
      const Action action = policy.act(state, 0.0F, mask, details);
      shares.at(action.index("fire")) += 1.0 / draws;
      shares.at(3 + action.index("move")) += 1.0 / draws;
    }
    CHECK(distance(details.probabilities, probabilities) < 1e-5);
    CHECK(distance(shares, expected.at(temperature == 0 ? 1e-30 : temperature)) < 0.03);
    CHECK((shares[4] == 0 && !details.value));
  }
}

TEST_CASE("At a temperature of 1 a saved policy draws as its agent does in training", "[policy]") {
  for (Agent& agent : sampling_agents()) {
    const detail::PolicyKind kind = detail::data_of(agent.policy()).spec.kind;
    if (kind == detail::PolicyKind::q_values || kind == detail::PolicyKind::dueling_q_values)
      continue;
    Scenery world{agent.spec()};
    world.next();
    Policy shipped = Policy::from_bytes(agent.policy().to_bytes());
    shipped.set_sampling({});
    const auto own = draws_of([&] { return shipped.act(world.observation, world.mask); });
    const auto trainers = draws_of([&] {
      agent.end_all();
      return agent.act(world.observation, world.mask);
    });
    // Equal distributions pass this bound 9,999 times in 10,000.
    for (std::size_t i = 0; i < own.size(); ++i)
      CHECK(distribution_gap(own[i], trainers[i]) < 0.05);
  }
}

TEST_CASE("A temperature raises a real action's density to its inverse power", "[policy]") {
  const EnvironmentSpec spec{Box({1}), Dict({{"free", Box({1})}, {"aim", Box({1}, 0, 1)}})};
  // Softplus makes these two 2 and 1, so at a temperature of 1/4 the Beta has 9 and 5.
  Policy policy = fixed_policy(Ppo(spec, {.distribution = {.initial_deviation = 3}}),
                               {7, std::log(std::expm1(2.0F)), std::log(std::expm1(1.0F))});
  policy.set_sampling({.temperature = 0.25});
  const auto own = draws_of([&] { return policy.act(0.0F); });
  Random random(3);
  const auto expected = draws_of(
      [&] { return Action(spec.action, {7 + 1.5 * random.normal(), Beta(9, 5).sample(random)}); });
  for (const int i : {0, 1}) CHECK(distribution_gap(own[i], expected[i]) < 0.05);
}

TEST_CASE("The value is the shared critic's, or the best legal Q value", "[policy]") {
  const EnvironmentSpec spec{Box({1}), Discrete(3), true};
  const auto value_of = [](const Policy& policy) {
    Policy::State state;
    ActionDetails details;
    Policy::from_bytes(policy.to_bytes()).act(state, 0.0F, {1, 0, 1}, details);
    return details.value;
  };
  CHECK(value_of(fixed_policy(Ppo(spec, {.shared_trunk = true}), {1, 9, 2, -4})) == -4.0F);
  CHECK(value_of(fixed_policy(Dqn(spec), {1, 9, 2})) == 2.0F);
  CHECK(value_of(fixed_policy(Dqn(spec, {.dueling = true}), {1, 9, 2, 10})) == 8.0F);
  const QuantileOptions two{.count = 2};
  CHECK(value_of(fixed_policy(Dqn(spec, {.quantiles = two}), {1, 9, 2, 7, 6, 5, 4, 3, 10})) ==
        2.0F);
  CHECK(value_of(fixed_policy(Dqn(spec, {.dueling = true, .quantiles = two}),
                              {1, 9, 2, 7, 6, 5, 4, 3, 2, 10})) == 8.0F);
  CHECK(!value_of(fixed_policy(Es(spec), {1, 9, 2})));
}

TEST_CASE("A seed repeats its draws, and a refused call does not use one up", "[policy]") {
  const Policy policy = Sac(Pendulum::spec()).policy();
  const auto second_action = [&](std::uint64_t seed, bool stumbles) {
    Policy::State state;
    state.set_sampling({.seed = seed});
    const float first = policy.act(state, {1, 0, 0})[0];
    if (stumbles) CHECK_REFUSED("finite", policy.act(state, {1, 0, not_a_number}));
    state.reset();
    const float second = policy.act(state, {1, 0, 0})[0];
    CHECK(first != second);
    return second;
  };
  CHECK(second_action(1, false) == second_action(1, true));
  CHECK(second_action(1, false) != second_action(2, false));
}

TEST_CASE("A bad temperature and a policy without a distribution are refused", "[policy]") {
  Policy policy = Sac(Pendulum::spec()).policy();
  for (const double temperature : {-1.0, 2e6, double{not_a_number}}) {
    policy.set_sampling({temperature});
    CHECK_REFUSED("must be from 0 to", policy.act({1, 0, 0}));
  }
  for (Policy fixed : {Td3(Pendulum::spec()).policy(), Es({Box({3}), Box({1})}).policy()}) {
    CHECK(!fixed.can_sample());
    fixed.set_sampling({});
    CHECK_REFUSED("cannot sample", fixed.act({1, 0, 0}));
  }
}

TEST_CASE("The best policy keeps its own deviations across a resume", "[policy]") {
  const Config config = small_algorithm("ppo").config(
      {"env=Pendulum-v1", "distribution=gaussian", "steps=96",
       R"(evaluation={"every": 32, "episodes": 1, "final_episodes": 0})"});
  const ScratchFolder folder;
  const Policy best = train_saving(config, folder / "run", [](TrainOptions&) {}).policy;
  const Policy resumed = train_saving(config, folder / "run", [&](TrainOptions& options) {
                           options.resume = folder / "run";
                         }).policy;
  CHECK(detail::data_of(best).log_deviations.at(0) != 0);
  CHECK((resumed.to_bytes() == best.to_bytes()));
}

}  // namespace tandem::test
