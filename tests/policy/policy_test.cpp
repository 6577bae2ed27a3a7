#include "dense/row_program.hpp"
#include "io/tensor_file.hpp"
#include "support/scenery.hpp"
#include "support/testing.hpp"

namespace tandem::test {

TEMPLATE_TEST_CASE("A saved policy gives its trainer's deterministic actions", "[policy]",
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

TEST_CASE("A damaged policy file is refused with what is wrong with it", "[policy]") {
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
  CHECK_REFUSED("not in the format", load(detail::encode_tensor_file({"other", 1}, {}, {})));
  CHECK_REFUSED("version 3", load(detail::encode_tensor_file({"tandem.policy", 3}, {}, {})));
  const auto with_header = [](const std::string& header) {
    const std::uint64_t size = header.size();
    return std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + header;
  };
  CHECK_REFUSED("over the limit of 33554432", load(with_header("{" + std::string(32 << 20, ' '))));
  std::string many = "{";
  for (int i = 0; i < 65'536; ++i) many += detail::text("\"", i, "\":0,");
  CHECK_REFUSED("65537 tensors, which is over the limit", load(with_header(many + "\"last\":0}")));
  CHECK_REFUSED("altered", load(good + "x"));
  for (std::size_t i = 1; i < good.size(); ++i) {
    CHECK_REFUSED("shortened", load(good.substr(0, i)));
    std::string changed = good;
    changed[i] = static_cast<char>(changed[i] ^ 4);
    CHECK_REFUSED("cannot load the policy", load(changed));
  }
}

TEST_CASE("A policy goes through memory as through a file, and failures can be had as results",
          "[policy]") {
  const ScratchFolder folder;
  Policy policy = Sac(Pendulum::spec()).policy();
  policy.set_environment("Pendulum-v1");
  policy.save(folder / "policy");
  const std::vector<std::byte> bytes = policy.to_bytes();
  const std::string file = contents(folder / "policy");
  CHECK(std::ranges::equal(bytes, std::as_bytes(std::span(file))));

  Result<Policy> loaded = Policy::try_from_bytes(bytes);
  REQUIRE(loaded);
  CHECK(loaded->environment() == "Pendulum-v1");
  CHECK(loaded->act({1, 0, 2})[0] == policy.act({1, 0, 2})[0]);
  CHECK(Policy::try_load(folder / "policy")->weights() == policy.weights());
  CHECK(Policy::try_from_bytes(std::span(bytes).first(99))
            .error()
            .starts_with("cannot load the policy from memory: it has been shortened"));
  CHECK_FALSE(Policy::try_from_bytes({}));
  CHECK_REFUSED("No such file", *Policy::try_load(folder / "missing"));
}

TEST_CASE("Each entity has its own memory, which a failed act leaves as it was", "[policy]") {
  for (const Index width : {8, 5000}) {  // The second is too wide for the stack.
    const Policy policy =
        random_policy({.environment = {Box({1}), Box({1})},
                       .decodings = {detail::Decoding::gaussian},
                       .network = {.hidden = {width}, .recurrent = Recurrence{Cell::lstm, 3}},
                       .history = 2});
    Policy alone = policy;
    const std::array expected{alone.act(1)[0], alone.act(2)[0], alone.act(2)[0]};
    CHECK(expected[1] != expected[2]);

    Policy::State first(policy);
    Policy::State second;
    std::array<float, 1> action{};
    CHECK(policy.act(first, 1)[0] == expected[0]);
    policy.act(second, -5);
    CHECK(policy.try_act(first, not_a_number, action).error().starts_with("observation[0] is nan"));
    CHECK(policy.try_act(first, 7, {}).error() ==
          "the action has 1 values, but there is room for 0");
    CHECK(policy.try_act(first, 2, action));
    CHECK(action[0] == expected[1]);
    second = first;
    CHECK(policy.act(second, 2)[0] == expected[2]);
    first.reset();
    CHECK(policy.act(first, 1)[0] == expected[0]);
    CHECK(Policy::from_bytes(policy.to_bytes()).act(second, 1)[0] == expected[0]);
  }
}

TEMPLATE_TEST_CASE("The single-row kernels give a network's outputs at any size", "[policy]",
                   EVERY_BACKEND) {
  Random random(5);
  const auto width = [&] { return 3 + random.below(random.below(3) == 0 ? 300 : 20); };
  for (int trial = 0; trial < 24; ++trial) {
    NetworkSpec spec{
        .observation = Dict({{"a", Box({width()})}, {"b", Box({1})}, {"c", Box({width()})}}),
        .outputs = 1 + random.below(20),
        .options = {.hidden = {width(), width()},
                    .activation = static_cast<Activation>(trial % 6),
                    .layer_norm = trial % 5 == 0,
                    .embedders = {{"a", {.layers = {{width()}, {width()}}}},
                                  {"c", {.layers = {{width()}}}}}}};
    if (trial >= 6) spec.options.recurrent = Recurrence{static_cast<Cell>(trial / 6 - 1), width()};
    auto network = TestType().network(spec, trial);
    const Matrix row = random_matrix(1, spec.observation.size(), random);
    const Matrix state = random_matrix(1, network.state_size(), random);
    const std::vector<float> expected =
        flat(network.evaluate({.observations = row, .states = state}));
    for (const InstructionSet set : available_sets()) {
      const detail::RowProgram program(std::make_shared<detail::Plan>(spec), read_weights(network),
                                       set);
      std::vector<float> arena(program.arena_size(), not_a_number);
      std::ranges::copy(state.flat(), arena.begin());
      CHECK(distance(program.run(row.flat(), arena.data()), expected) < 1e-5);
      CHECK(distance(std::span(arena).first(state.columns()), network.next_states()) < 1e-5);
    }
  }
}

TEST_CASE("A save that fails says why and leaves nothing behind", "[policy]") {
  const ScratchFolder folder;
  std::filesystem::create_directory(folder / "taken");
  check_throws<Error>([&] { Dqn(CartPole::spec()).policy().save(folder / "taken"); },
                      "cannot write");
  CHECK(std::distance(std::filesystem::directory_iterator(folder / ""), {}) == 1);
}

}  // namespace tandem::test
