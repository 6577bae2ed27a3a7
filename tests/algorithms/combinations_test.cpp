// Walks the table in docs/combinations.md. Whatever it allows must learn, stay finite, and ship a
// policy that gives the trainer's actions. Whatever it does not must be refused with advice.

#include "support/algorithms.hpp"
#include "support/scenery.hpp"
#include "support/testing.hpp"

namespace tandem::test {
namespace {

std::vector<std::string> cells_of(const std::string& line) {
  std::vector<std::string> cells;
  std::istringstream parts(line.substr(1));
  for (std::string cell; std::getline(parts, cell, '|');) {
    const std::size_t first = cell.find_first_not_of(" `");
    cells.push_back(first == std::string::npos
                        ? ""
                        : cell.substr(first, cell.find_last_not_of(" `") - first + 1));
  }
  return cells;
}

EnvironmentSpec spec_for(const std::string& feature, const SmallAlgorithm& algorithm) {
  const std::map<std::string, Space> actions{
      {"Discrete action", Discrete(3, -1)},
      {"Several discrete fields",
       Dict({{"fire", MultiBinary({2})}, {"move", MultiDiscrete({3, 2})}})},
      {"Action masks", Dict({{"fire", MultiBinary()}, {"move", MultiDiscrete({3, 2})}})},
      {"Bounded real action", Box({2}, {0, -0.2}, {5, 0.8})},
      {"Unbounded real action", Box({2})},
      {"Mixed action", Dict({{"fire", MultiBinary()},
                             {"move", Discrete(3)},
                             {"aim", Box({2, 2}, 1, 2)},
                             {"free", Box({1})}})}};
  EnvironmentSpec spec{Dict({{"gear", Discrete(3, 1)},
                             {"lamps", MultiBinary({2})},
                             {"ram", Image({3})},
                             {"speed", Box({2, 2})}}),
                       actions.contains(feature) ? actions.at(feature) : algorithm.action(),
                       feature == "Action masks"};
  if (feature.starts_with("Entities"))
    spec.observation = Dict({{"foes", Box({4, 3})}, {"speed", Box({1})}});
  if (feature.starts_with("Image"))
    spec.observation = Dict({{"eye", Image({2, 9, 13})}, {"speed", Box({1})}});
  return spec;
}

void check_learns_and_ships(Agent agent, double tolerance) {
  Scenery world{agent.spec()};
  const Weights start = agent.policy().weights();
  world.next();
  for (int step = 0; step < 80; ++step) {
    REQUIRE(world.allows(agent.act(world.observation, world.mask)));
    agent.observe(world.next());
    agent.update();
  }
  CHECK(all_finite(agent.policy().weights()));
  for (const auto& entry : agent.policy().weights()) {
    INFO(entry.first << " has to move");
    CHECK(entry.second != start.at(entry.first));
  }

  const ScratchFolder folder;
  agent.policy().save(folder / "policy");
  Policy shipped = Policy::load(folder / "policy");
  GreedyTrainer trainer(agent);
  for (int step = 0; step < 25; ++step) {
    // The one field that may be critic-only comes first.
    const Action action = shipped.act(
        std::span(world.observation).last(shipped.spec().observation.size()), world.mask);
    REQUIRE(world.allows(action));
    CHECK(distance(action, trainer.act(world.observation, world.mask)) < tolerance);
    const Outcome outcome = world.next();
    trainer.observe(outcome);
    if (outcome.terminated || outcome.truncated) shipped.reset();
  }
}

void check_advised(const std::function<Agent()>& build) {
  try {
    build();
    FAIL_CHECK("it was not refused");
  } catch (const InputError& error) {
    const std::string message = error.what();
    INFO(message);
    CHECK(std::ranges::any_of(
        std::array{"use ", "It belongs to ", "is for the "},
        [&](const char* words) { return message.find(words) != std::string::npos; }));
  }
}

}  // namespace

TEMPLATE_TEST_CASE("Every cell of the table of combinations is true", "[algorithms]",
                   EVERY_BACKEND) {
  std::istringstream page(contents(std::filesystem::path(TANDEM_ROOT) / "docs/combinations.md"));
  std::vector<std::vector<std::string>> rows;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("| ")) rows.push_back(cells_of(line));
  }
  REQUIRE(rows.size() > 20);
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    const std::size_t column =
        std::ranges::find(rows.front(), algorithm.name) - rows.front().begin();
    for (const auto& row : std::span(rows).subspan(1)) {
      INFO(algorithm.name << ": " << row.front());
      std::vector settings{backend_setting<TestType>()};
      if (!row.at(1).empty()) settings.push_back(row.at(1));
      const auto build = [&] {
        return algorithm.config(settings).make_agent(spec_for(row.front(), algorithm));
      };
      if (row.at(column) == "yes") {
        // A shipped policy computes in float32.
        check_learns_and_ships(build(), row.front() == "bfloat16" ? 0.02 : 1e-5);
      } else {
        check_advised(build);
      }
    }
  }
}

TEST_CASE("Options that contradict each other are refused", "[algorithms]") {
  const EnvironmentSpec spec = Dispatch::spec();
  CHECK_REFUSED("no separate critic", Ppo(spec, {.critic_only = {"zone"}, .shared_trunk = true}));
  CHECK_REFUSED("cannot be recurrent",
                Ppo(spec, {.critic_network = {{.recurrent = Recurrence()}}}));
  CHECK_REFUSED("needs network.recurrent", Ppo(spec, {.sequence_steps = 4}));
  CHECK_REFUSED("Did you mean 'zone'", Ppo(spec, {.critic_only = {"zoen"}}));
  CHECK_REFUSED("at least one", Ppo(spec, {.critic_only = {"fragile", "zone", "weight"}}));
  CHECK_REFUSED("Did you mean 'zone'", Ppo(spec, {.network = {.embedders = {{"zoen", {}}}}}));
  CHECK_REFUSED("Did you mean 'force'",
                Ppo(spec, {.distribution = {.by_field = {{"forse", Distribution::beta}}}}));
  CHECK_REFUSED("'beta' cannot describe",
                Ppo(spec, {.distribution = {.by_field = {{"bay", Distribution::beta}}}}));
  CHECK_REFUSED("no field of the action",
                Ppo(CartPole::spec(), {.distribution = {.type = Distribution::beta}}));
  CHECK_REFUSED("needs learn_alpha",
                Sac(Pendulum::spec(), {.learn_alpha = false, .target_entropy = 0}));
  CHECK_REFUSED("even one", Es(spec, {.population = 7}));
}

TEST_CASE("A field's distribution follows its kind unless it is overridden", "[algorithms]") {
  const EnvironmentSpec spec{
      Box({1}),
      Dict({{"a", MultiBinary()}, {"b", Discrete(3)}, {"c", Box({1}, 0, 1)}, {"d", Box({1})}})};
  const auto names = [&](const DistributionOptions& options) {
    Impala agent(spec, {.distribution = options});
    std::vector<std::string> all;
    for (const auto decoding : detail::core_of(agent).spec().policy.decodings)
      all.emplace_back(detail::name_of(decoding));
    return detail::text(all);
  };
  CHECK(names({}) == "bernoulli, categorical, beta, gaussian");
  CHECK(names({.type = Distribution::gaussian}) == "bernoulli, categorical, gaussian, gaussian");
  CHECK(names({.by_field = {{"a", Distribution::categorical},
                            {"c", Distribution::squashed_gaussian}}}) ==
        "categorical, categorical, squashed_gaussian, gaussian");
}

TEST_CASE("A critic-only field reaches the critic and not the policy", "[algorithms]") {
  Ppo agent({Dict({{"seen", Box({1})}, {"secret", Box({2})}, {"late", Box({1})}}), Box({1})},
            {.critic_only = {"secret"}});
  Policy policy = agent.policy();
  CHECK(policy.spec().observation == Dict({{"seen", Box({1})}, {"late", Box({1})}}));
  CHECK(policy.act({1, 2})[0] == policy.act({1, 50, -50, 2})[0]);
  CHECK(policy.act({1, 2})[0] != policy.act({1, 3})[0]);
  CHECK_REFUSED("has 3 values", policy.act({1, 2, 3}));
  const float value = agent.model().baseline->evaluate({matrix(1, 4, {1, 0, 0, 2})})[0];
  CHECK(agent.model().baseline->evaluate({matrix(1, 4, {1, 1, 0, 2})})[0] != value);
}

}  // namespace tandem::test
