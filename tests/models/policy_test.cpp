#include "models/tensor_file.hpp"
#include "support/testing.hpp"

namespace tandem::test {

TEMPLATE_TEST_CASE("A saved policy gives its trainer's deterministic actions", "[models]",
                   EVERY_BACKEND) {
  const EnvironmentSpec spec{Box({2}), Box({2}, {0, -0.2}, {5, 0.8})};
  Ppo<TestType> agent(spec,
                      {.learning_rate = 0.01,
                       .distribution = {.type = Distribution::gaussian, .initial_deviation = 1e-6},
                       .normalize_observations = true,
                       .rollout_steps = 64,
                       .epochs = 1});
  agent.model().policy.network().parameter("output.bias").write({{2}, {2, 0.3F}});
  Random random(1);
  const auto sense = [&] {
    return std::array{1000 + random.normal(), -1000 + 5 * random.normal()};
  };
  for (int step = 0; step < 64; ++step) {
    agent.observe({.reward = agent.act(sense())[0], .next_observation = sense()});
    agent.update();
  }
  REQUIRE(agent.updates() == 1);

  const ScratchFolder folder;
  agent.policy().save(folder / "policy");
  Policy loaded = Policy::load(folder / "policy");
  CHECK(loaded.spec() == spec);
  CHECK(distance(loaded.weights().at("normalizer.mean").values, {1000, -1000}) < 0.01);
  for (int i = 0; i < 50; ++i) {
    const auto observation = sense();
    CHECK(distance(loaded.act(observation), agent.act(observation)) < 1e-5);
    agent.end();
  }
  CHECK_REFUSED("has 3 values", loaded.act({1, 2, 3}));
  CHECK_REFUSED("observation[1] is nan", loaded.act({1, not_a_number}));
}

TEST_CASE("A damaged policy file is refused with what is wrong with it", "[models]") {
  const ScratchFolder folder;
  Dqn(CartPole::spec(), {.network = {.hidden = {2}}}).policy().save(folder / "good");
  const std::string good = contents(folder / "good");
  const auto load = [&](const std::string& bytes) {
    std::ofstream(folder / "bad", std::ios::binary) << bytes;
    return Policy::load(folder / "bad");
  };
  CHECK(load(good).spec() == CartPole::spec());
  CHECK_REFUSED("No such file", Policy::load(folder / "missing"));
  CHECK_REFUSED("it is empty", load(""));
  CHECK_REFUSED("not a safetensors file", load("some other kind of file"));
  CHECK_REFUSED("not in the format", load(detail::encode_tensor_file({}, {"other", 1})));
  CHECK_REFUSED("version 2", load(detail::encode_tensor_file({}, {"tandem.policy", 2})));
  CHECK_REFUSED("altered", load(good + "x"));
  for (std::size_t i = 1; i < good.size(); ++i) {
    CHECK_REFUSED("shortened", load(good.substr(0, i)));
    std::string changed = good;
    changed[i] = static_cast<char>(changed[i] ^ 4);
    CHECK_REFUSED("cannot load the policy", load(changed));
  }
}

TEST_CASE("A save that fails says why and leaves nothing behind", "[models]") {
  const ScratchFolder folder;
  std::filesystem::create_directory(folder / "taken");
  check_throws<Error>([&] { Dqn(CartPole::spec()).policy().save(folder / "taken"); },
                      "cannot write");
  CHECK(std::distance(std::filesystem::directory_iterator(folder / ""), {}) == 1);
}

}  // namespace tandem::test
