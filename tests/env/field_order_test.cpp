#include "support/testing.hpp"

namespace tandem::test {
namespace {

enum class Listing : std::uint8_t { forward, backward };

Space listed(Listing listing, std::vector<std::pair<std::string, Space>> fields) {
  if (listing == Listing::backward) std::ranges::reverse(fields);
  return Dict(fields);
}

/// One task, whose spec and whose samples may each list the fields either way.
struct Workshop {
  Listing in_spec = Listing::forward;
  Listing in_samples = in_spec;
  Random random{};
  int steps = 0;

  static Space sensors(Listing listing) {
    return listed(listing, {{"place", Box({2})}, {"wear", Box({1})}, {"part", Discrete(3)}});
  }
  EnvironmentSpec spec() const {
    return {
        sensors(in_spec),
        listed(in_spec, {{"tool", Discrete(3)}, {"force", Box({2}, -1, 1)}, {"hand", Discrete(2)}}),
        true};
  }
  Sample see() {
    Sample seen(sensors(in_samples));
    seen.set("place", {random.normal(), random.normal()}).set("wear", steps);
    return seen.set("part", random.below(3));
  }
  /// The first tool and the second hand are never legal.
  std::vector<int> mask() const {
    return in_spec == Listing::forward ? std::vector{0, 1, 1, 1, 0} : std::vector{1, 0, 0, 1, 1};
  }
  Sample reset(std::uint64_t seed) {
    random = Random(seed);
    steps = 0;
    return see();
  }
  Step<Sample> step(const Action& action) {
    REQUIRE((action.index("tool") != 0 && action.index("hand") == 0));
    return {see(), action.field("force")[1] * static_cast<float>(action.index("tool")),
            ++steps == 5};
  }
};

Ppo<Dense> workshop_agent(Listing listing = Listing::forward) {
  return Ppo(Workshop{listing}.spec(),
             {.network = {.hidden = {4}}, .critic_only = {"wear"}, .rollout_steps = 16});
}

}  // namespace

TEST_CASE("An environment's named fields are matched by name", "[env]") {
  const auto trained = [](auto source, Index environments) {
    Ppo agent = workshop_agent();
    return train(agent, source, {.steps = 48, .environments = environments}).policy;
  };
  const Policy policy = trained(Workshop(), 1);
  for (const Workshop other :
       {Workshop{Listing::backward}, Workshop{Listing::forward, Listing::backward}}) {
    CHECK(trained(other, 1).weights() == policy.weights());
    CHECK(trained([=] { return other; }, 2).weights() ==
          trained([] { return Workshop(); }, 2).weights());
    CHECK(evaluate(policy, Workshop(other), {.episodes = 3}).returns ==
          evaluate(policy, Workshop(), {.episodes = 3}).returns);
  }
}

TEST_CASE("A sample's named fields are matched by name", "[env]") {
  const Sample forward = Workshop().see();
  const Sample backward = Workshop{Listing::backward}.see();
  const std::vector<int> mask = Workshop().mask();
  REQUIRE(distance(backward, forward) > 0);
  CHECK(distance(Sample(forward.space(), backward), forward) == 0);

  Policy policy = workshop_agent().policy();
  const Action expected = policy.act(forward, mask);
  CHECK(distance(policy.act(backward, mask), expected) == 0);
  Sample shipped(Dict({{"part", Discrete(3)}, {"place", Box({2})}}));
  shipped.set("part", forward.field("part")).set("place", forward.field("place"));
  CHECK(distance(policy.act(shipped, mask), expected) == 0);

  CHECK(distance(workshop_agent().act(backward, mask), workshop_agent().act(forward, mask)) == 0);
  const auto act_on = [&](const Sample& first, const Sample& second) {
    return workshop_agent().act_batch({1, 2}, std::vector{first, second}, std::vector{mask, mask});
  };
  const Sample zeros(forward.space());
  CHECK(distance(act_on(Sample(backward.space()), backward), act_on(zeros, forward)) == 0);
  CHECK_REFUSED("same order as the other Samples", act_on(forward, backward));
  CHECK_REFUSED("differs only in the order", act_on(Sample(Box({4})), backward));
}

TEST_CASE("Weights for another order of the fields are refused as such", "[env]") {
  const ScratchFolder folder;
  workshop_agent().save(folder / "agent");
  Ppo agent = workshop_agent(Listing::backward);
  CHECK_REFUSED("Only the order of the fields differs", agent.load(folder / "agent"));
  CHECK_REFUSED("Only the order of the fields differs",
                agent.start_from(workshop_agent().policy()));
}

}  // namespace tandem::test
