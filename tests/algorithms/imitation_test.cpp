#include "support/checkpoints.hpp"

namespace tandem::test {
namespace {

/// Episodes of 20 steps, in which `act` answers normal observations of two elements.
template <class Act>
void record_answers(const std::filesystem::path& path, const EnvironmentSpec& spec, int steps,
                    const Act& act) {
  DemonstrationWriter writer(path, spec);
  Random random(3);
  for (int step = 1; step <= steps; ++step) {
    const std::vector<float> seen = flat(random_matrix(1, 2, random));
    DemonstrationStep shown = act(seen, step);
    shown.observation = seen;
    shown.terminated = shown.terminated || step % 20 == 0;
    writer.add(shown);
  }
}

DemonstrationStep copy_the_sign(const std::vector<float>& seen, int /*step*/) {
  return {.action = seen[0] > 0 ? 1 : 0};
}

}  // namespace

TEST_CASE("The cloning loss has its stated values, and its gradient", "[imitation]") {
  using enum detail::Decoding;
  const detail::PolicySpec policy{
      .environment = {Box({1}),
                      Dict({{"a", Discrete(3)},
                            {"b", MultiBinary()},
                            {"c", Box({1}, 0, 4)},
                            {"d", Box({1}, -2, 2)},
                            {"e", Box({1}, 0, 8)}}),
                      true},
      .decodings = {categorical, bernoulli, gaussian, detail::Decoding::tanh, beta}};
  Matrix rows(2, policy.layout().width());
  for (const Index i : {0, 1})
    policy.layout().pack(0, {1, 0, 1}, detail::RowLayout::State::live, rows.row(i));
  const Matrix actions = matrix(2, 5, {2, 1, 3, 1, 6, 0, 0, 0, 0, 0});
  const std::vector<float> weights{0.5, 0};
  const Examples batch{{rows}, actions, weights};
  detail::CloningLoss loss(policy, 0.25, 0.2);

  // Two legal choices, a coin, then errors of 1.5, 0.5 and 0.5 half ranges, and the Beta's width.
  Matrix outputs(2, policy.heads().outputs());
  outputs.fill(0);
  const double kl = 0.9 * std::log(0.9 / 0.5) + 0.1 * std::log(0.1 / 0.5);
  const double width = std::log(2 * std::numbers::ln2 / 13);
  CHECK(distance(loss(batch, outputs), (2 * kl + 2.25 + 0.25 + 0.25 + 0.01 * width * width) / 2) <
        1e-6);

  // The labels are 0.1, 0 and 0.9 for the choices, and 0.9 for the coin.
  CHECK(distance(loss.gradient().row(0).first(4), {0.2, 0.0, -0.2, -0.2}) < 1e-6);

  Random random(1);
  outputs = random_matrix(2, outputs.columns(), random);
  loss(batch, outputs);
  const std::vector<float> gradient = flat(loss.gradient());
  std::vector<double> expected;
  for (float& output : outputs.flat())
    expected.push_back(finite_difference(output, [&] { return loss(batch, outputs); }));
  CHECK(distance(gradient, expected) < 1e-4);
}

TEST_CASE("Every algorithm's policy is cloned from a file, and starts that algorithm",
          "[imitation]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    INFO(algorithm.name);
    const ScratchFolder folder;
    const EnvironmentSpec spec{Box({2}), algorithm.action()};
    record_answers(folder / "play", spec, 400, [&](const std::vector<float>& seen, int step) {
      return algorithm.continuous ? DemonstrationStep{.action = std::tanh(seen[0] / 2)}
                                  : copy_the_sign(seen, step);
    });
    Agent student = algorithm.config().make_agent(spec);
    Imitator<Dense> imitator(
        student, {.data = (folder / "play").string(), .learning_rate = 0.01, .batch_size = 32});
    student.start_from(train(imitator, {.steps = 1000}).policy);
    CHECK(imitator.metrics().find("train/held_out_loss").value_or(1) < 0.1);
    for (const double x : {-1.0, 1.0}) {
      const double wanted = algorithm.continuous ? std::tanh(x / 2) : (x + 1) / 2;
      CHECK(distance(student.policy().act({x, 0.3}), wanted) < 0.1);
    }
  }
}

TEST_CASE("Cloning noise stops early, with the weights of the least held-out loss", "[imitation]") {
  const ScratchFolder folder;
  const EnvironmentSpec spec{Box({2}), Discrete(2)};
  Random coin(8);
  record_answers(folder / "play", spec, 80,
                 [&](const auto&, int) { return DemonstrationStep{.action = coin.below(2)}; });
  const auto cloned = [&](std::int64_t steps) {
    Imitator<Dense> imitator(
        Ppo<>(spec), {.data = (folder / "play").string(), .learning_rate = 0.02, .batch_size = 32});
    const TrainResult result = train(imitator, {.steps = steps});
    CHECK(imitator.metrics().find("train/held_out_loss").value_or(1) < 0.8);
    return result;
  };
  const TrainResult patient = cloned(100'000);
  CHECK((patient.steps < 2000 && !patient.stopped));
  CHECK(cloned(patient.steps - 50).policy.weights() == patient.policy.weights());
}

TEST_CASE("One glitch in a recording does not spoil the clone's normalisation", "[imitation]") {
  const ScratchFolder folder;
  const EnvironmentSpec spec{Box({2}), Discrete(2)};
  record_answers(folder / "a.jsonl", spec, 400, copy_the_sign);
  DemonstrationWriter(folder / "b.jsonl", spec).add({{1e6, 0}, 1});
  const Imitator<Dense> imitator(Ppo(spec, {.normalize_observations = true}),
                                 {.data = (folder / "").string(), .held_out = 0});
  CHECK(imitator.policy().weights().at("normalizer.scale").values[0] > 0.1);
}

TEST_CASE("A recurrent clone learns what needs a memory", "[imitation]") {
  const ScratchFolder folder;
  const EnvironmentSpec spec{Box({2}), Discrete(2)};
  int earlier = 0;
  record_answers(folder / "play", spec, 1000, [&](const std::vector<float>& seen, int step) {
    const int before = std::exchange(earlier, seen[0] > 0 ? 1 : 0);
    return DemonstrationStep{.action = step % 20 == 1 ? 0 : before};
  });
  Imitator<Dense> imitator(Ppo(spec, {.network = {.hidden = {8}, .recurrent = {{Cell::gru, 8}}}}),
                           {.data = (folder / "play").string(),
                            .learning_rate = 0.02,
                            .batch_size = 64,
                            .sequence_steps = 4});
  train(imitator, {.steps = 500});
  CHECK(imitator.metrics().find("train/held_out_loss").value_or(1) < 0.2);
}

TEST_CASE("An imitator learns from a running game, within a budget", "[imitation]") {
  Ppo student({Box({1}), Discrete(3), true});
  Imitator<Dense> imitator(student, {.learning_rate = 0.01, .batch_size = 16, .update_every = 2});
  CHECK_REFUSED("needs an Imitator", student.demonstrate(0, 0, {1, 1, 1}));
  CHECK_REFUSED("mask", imitator.demonstrate(0, 0, {0, 1, 1}));
  CHECK(imitator.open_streams() == 0);
  int alike = 0;
  for (int step = 0; step < 300; ++step) {
    const int shown = 1 + step % 2;
    const Action own = imitator.demonstrate(shown - 1.5, shown, {0, 1, 1});
    alike += step >= 200 && own.index() == shown ? 1 : 0;
    if (step % 7 == 0) imitator.finish({0});
    CHECK(imitator.update({.minibatches = 1}) <= 1);
  }
  CHECK(alike == 100);
}

TEST_CASE("A student learns from a function on its own states", "[imitation]") {
  Imitator<Dense> imitator(Ppo(CartPole::spec()),
                           {.learning_rate = 0.01, .batch_size = 64, .update_every = 8});
  const Teacher teacher{.function = [](const Sample& seen, auto /*mask*/, Action& action) {
    const float* state = seen.data();
    action.data()[0] = 0.3 * state[1] + 6 * state[2] + state[3] > 0 ? 1 : 0;
  }};
  CartPole env;
  CHECK_REFUSED("needs data or a teacher", train(imitator, env, {.steps = 10}));
  const TrainResult result = train(imitator, env, {.steps = 4000, .teacher = teacher});
  CHECK(evaluate(result.policy, env, {.episodes = 5}).mean_return > 450);
}

TEST_CASE("Fine-tuning holds a clone still while its critic warms up, and then lets go",
          "[imitation]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (!algorithm.continuous || algorithm.name == "es") continue;
    INFO(algorithm.name);
    const Config config = algorithm.config({"env=Pendulum-v1", "normalize_observations=true"});
    Policy clone = Imitator<Dense>(config.make_agent()).policy();
    const auto moved = [&](const FineTuning& options) {
      Agent agent = config.make_agent();
      agent.start_from(clone);
      agent.set_fine_tuning(options);
      Policy tuned = train(agent, config.environment_factory(), {.steps = 200}).policy;
      CHECK(distance(tuned.weights().at("normalizer.mean").values, {0, 0, 0}) < 1e-9);
      return distance(tuned.act({0.6, 0.8, 1}), clone.act({0.6, 0.8, 1}));
    };
    CHECK(moved({.warmup_steps = 200, .hold_steps = 0}) == 0);
    const double held = moved({.warmup_steps = 0, .hold_steps = 100'000});
    CHECK((held > 0 && held < moved({.warmup_steps = 0, .hold_steps = 0})));
  }
}

TEST_CASE("A replay algorithm learns from logged steps alone", "[imitation]") {
  const ScratchFolder folder;
  const EnvironmentSpec spec{Box({2}), Box({1}, 10, 20)};
  Random random(2);
  // The log's actions are uniform, and the best one is 18.
  record_answers(folder / "log", spec, 500, [&](const auto&, int) {
    const double action = 10 + 10 * random.uniform();
    return DemonstrationStep{
        .action = action, .reward = -std::abs(action - 18) / 5, .terminated = true};
  });
  const auto learned = [&](double alpha) {
    Td3<Dense> agent(
        spec, {.learning_rate = 0.005,
               .network = {.hidden = {32}},
               .batch_size = 64,
               .replay = {.demonstrations = (folder / "log").string(), .demonstration_share = 1},
               .cloning_alpha = alpha});
    return train(agent, {.steps = 1000}).policy.act({0, 0}).data()[0];
  };
  CHECK(std::abs(learned(0) - 15) < 1);
  CHECK(std::abs(learned(10) - 18) < 1);
}

}  // namespace tandem::test
