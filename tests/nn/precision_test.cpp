#include <cstdlib>

#include "support/scenery.hpp"
#include "support/testing.hpp"
#include "support/walk.hpp"

namespace tandem::test {
namespace {

/// While it lives, any processor takes the products in bfloat16.
class Emulation {
 public:
  Emulation() { set("emulate"); }
  Emulation(const Emulation&) = delete;
  Emulation& operator=(const Emulation&) = delete;
  ~Emulation() { set(""); }

  static void set(const char* value) {
#ifdef _WIN32
    _putenv_s("TANDEM_BFLOAT16", value);
#else
    setenv("TANDEM_BFLOAT16", value, 1);
#endif
  }
};

/// As a share of the second's length.
double gap_between(const std::vector<float>& found, const std::vector<float>& expected) {
  double gap = 0;
  double length = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    gap += std::pow(found.at(i) - expected[i], 2);
    length += std::pow(expected[i], 2);
  }
  return std::sqrt(gap / length);
}

template <class B>
B in_bfloat16() {
  return detail::backend_on<B>({.precision = Precision::bfloat16});
}

}  // namespace

TEMPLATE_TEST_CASE("In bfloat16 a network's outputs and gradients are rounded, and no worse",
                   "[nn]", EVERY_BACKEND) {
  const Emulation emulation;
  const std::vector<NetworkSpec> specs{
      {.observation = Box({20}),
       .outputs = 3,
       .options = {.hidden = {48, 33}, .activation = Activation::tanh, .layer_norm = true}},
      {.observation = Box({20}),
       .outputs = 3,
       .options = {.hidden = {32}, .activation = Activation::tanh, .recurrent = {{Cell::gru, 16}}}},
      {.observation = Box({4, 6, 6}),
       .outputs = 3,
       .options = {.hidden = {32},
                   .activation = Activation::tanh,
                   .embedder = Embedder{.layers = {{16, 3, 1}}}}}};
  for (const NetworkSpec& spec : specs) {
    Random random(8);
    const Matrix rows = random_matrix(40, spec.observation.size(), random);
    const Matrix at_outputs = random_matrix(40, 3, random);
    const auto pass = [&](auto network) {
      const Matrix states(40, network.state_size());
      std::array found{flat(network.forward({rows, {}, states})), std::vector<float>()};
      network.backward(at_outputs);
      found[1] = network.block().read_gradient().values;
      return found;
    };
    const auto exact = pass(TestType().network(spec, 1));
    const auto rounded = pass(in_bfloat16<TestType>().network(spec, 1).twin());
    for (const int which : {0, 1}) {
      CHECK(gap_between(rounded.at(which), exact.at(which)) < 0.02);
      CHECK(gap_between(rounded.at(which), exact.at(which)) > 1e-4);
    }
  }
}

TEST_CASE("The processor's bfloat16 products agree with the emulated ones", "[nn]") {
  Random random(9);
  const Matrix rows = random_matrix(77, 45, random);
  const Matrix at_outputs = random_matrix(77, 19, random);
  const auto gradient = [&](const Dense& backend) {
    auto network = backend.network(
        {.observation = Box({45}), .outputs = 19, .options = {.hidden = {100, 33}}}, 1);
    network.forward({rows});
    network.backward(at_outputs);
    return network.block().read_gradient().values;
  };
  const Dense rounding(Precision::bfloat16);
  const bool has_instructions = notice_of(rounding).empty();
  const std::vector<float> found = gradient(rounding);
  const Emulation emulation;
  const std::vector<float> emulated = gradient(rounding);
  const std::vector<float> exact = gradient(Dense());
  CHECK(gap_between(found, has_instructions ? emulated : exact) <
        gap_between(emulated, exact) / 20);
}

TEMPLATE_TEST_CASE("A run in bfloat16 resumes exactly, and its checkpoint opens in float32", "[nn]",
                   EVERY_BACKEND) {
  const Emulation emulation;
  for (const char* name : {"ppo", "sac"}) {
    const auto make = [&](const char* precision) {
      return small_algorithm(name)
          .config(
              {backend_setting<TestType>(), "network.hidden=[16, 16]", "batch_size=16", precision})
          .make_agent({Box({3}), Box({1}, -1, 1)});
    };
    const auto play = [](Agent& agent, std::uint64_t seed) {
      Scenery world{agent.spec(), Random(seed)};
      world.next();
      for (int step = 0; step < 40; ++step) {
        agent.act(world.observation);
        Outcome outcome = world.next();
        outcome.terminated = outcome.terminated || step == 39;
        agent.observe(outcome);
        agent.update();
      }
    };
    const ScratchFolder folder;
    Agent straight = make("precision=bfloat16");
    play(straight, 1);
    straight.save(folder / "agent");
    play(straight, 2);
    for (const bool same : {true, false}) {
      Agent resumed = make(same ? "precision=bfloat16" : "precision=float32");
      resumed.load(folder / "agent");
      play(resumed, 2);
      CHECK((flat(resumed.policy().weights()) == flat(straight.policy().weights())) == same);
    }
  }
}

TEST_CASE("Without the instructions, bfloat16 says so once and gives float32's bits", "[nn]") {
  using Plain = BasicDense<InstructionSet::baseline>;
  const auto trained = [](const Plain& backend, int notices) {
    Dqn agent(Walk().spec(), {.batch_size = 32, .warmup_steps = 40}, backend);
    const Warnings warnings(agent);
    train(agent, [] { return Walk(); }, {.steps = 100});
    CHECK(agent.updates() > 1);
    CHECK(warnings.count("so float32 is used") == notices);
    return flat(agent.policy().weights());
  };
  CHECK((trained(Plain(Precision::bfloat16), 1) == trained(Plain(), 0)));
}

TEST_CASE("A precision that does not exist is refused", "[nn]") {
  CHECK_REFUSED("bfloat16", small_algorithm("ppo").config({"precision=float16"}));
  const Emulation emulation;
  Emulation::set("yes");
  CHECK_REFUSED("can only be 'emulate'",
                Dense(Precision::bfloat16).network({.observation = Box({2}), .outputs = 1}, 0));
}

}  // namespace tandem::test
