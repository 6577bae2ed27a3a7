#include "support/checkpoints.hpp"

namespace tandem::test {
namespace {

/// A host's own loop, in which two entities take turns and learning gets a small budget. So it can
/// stop between an action and its outcome, and in the middle of a round.
class OwnLoop {
 public:
  explicit OwnLoop(const Config& config)
      : batch_{config.environment_factory()(1), config.environment_factory()(1)},
        storage_{detail::StepStorage(batch_[0]->spec(), 1),
                 detail::StepStorage(batch_[0]->spec(), 1)} {}

  void play(Agent& agent, int turns) {
    for (; turns > 0; --turns, ++turn_) {
      const int id = turn_ % 2;
      const StepBuffers out = storage_.at(id).buffers();
      if (turn_ >= 2) {
        agent.observe_for(id, {out.rewards[0], out.observations.row(0), out.terminated[0] != 0,
                               out.truncated[0] != 0, out.masks.row(0)});
      }
      if (turn_ < 2 || out.terminated[0] != 0 || out.truncated[0] != 0)
        batch_.at(id)->reset(0, turn_, out);
      batch_.at(id)->step(
          detail::as_row(agent.act_for(id, out.observations.row(0), out.masks.row(0))), out);
      agent.update({.time = std::chrono::seconds(0)});
    }
  }

 private:
  std::array<std::unique_ptr<EnvironmentBatch>, 2> batch_;
  std::array<detail::StepStorage, 2> storage_;
  int turn_ = 0;
};

Agent played(const Config& config, int turns) {
  Agent agent = config.make_agent();
  OwnLoop(config).play(agent, turns);
  return agent;
}

}  // namespace

TEMPLATE_TEST_CASE("An agent that is saved and loaded in the host's loop goes on bit for bit",
                   "[agent]", EVERY_BACKEND) {
  const ScratchFolder folder;
  const auto configs = stateful_configs<TestType>();
  const auto reseeded = stateful_configs<TestType>({"seed=4"});
  for (std::size_t i = 0; i < configs.size(); ++i) {
    INFO(configs[i].algorithm() << " on " << configs[i].env());
    const Agent unbroken = played(configs[i], 210);
    REQUIRE(unbroken.updates() > 0);
    OwnLoop loop(configs[i]);
    Agent agent = configs[i].make_agent();
    for (const int turns : {0, 1, 33, 1, 1, 2, 13, 19, 20, 21, 22, 23, 24, 30}) {
      loop.play(agent, turns);
      agent.save(folder / "agent");
      // What it is loaded into does not matter, new or used.
      agent = played(reseeded[i], turns % 2 == 0 ? 0 : 40);
      agent.load(folder / "agent");
    }
    CHECK(differences(tensors_of(agent), tensors_of(unbroken)).empty());
    CHECK(agent.policy().weights() == unbroken.policy().weights());
  }
}

TEMPLATE_TEST_CASE("A load that fails names the cause and leaves the agent as it was", "[agent]",
                   EVERY_BACKEND) {
  const ScratchFolder folder;
  const auto wider = stateful_configs<TestType>({"network.hidden=[9]"});
  const auto configs = stateful_configs<TestType>();
  for (std::size_t i = 0; i < configs.size(); ++i) {
    INFO(configs[i].algorithm() << " on " << configs[i].env());
    played(configs[i], 75).save(folder / "good");
    const std::string good = contents(folder / "good");
    Agent agent = played(configs[i], 37);
    const Tensors before = tensors_of(agent);
    const auto load = [&](const std::string& bytes) {
      std::ofstream(folder / "bad", std::ios::binary) << bytes;
      agent.load(folder / "bad");
    };
    CHECK_REFUSED("it is empty", load(""));
    CHECK_REFUSED("shortened", load(good.substr(0, good.size() - 1)));
    CHECK_REFUSED("altered",
                  load(good.substr(0, good.size() - 1) + static_cast<char>(good.back() ^ 1)));
    CHECK_REFUSED("foreign file", load("some other kind of file"));
    CHECK_REFUSED("version 3 of 'tandem.checkpoint'",
                  load(detail::encode_tensor_file({"tandem.checkpoint", 3}, {}, {})));
    agent.policy().save(folder / "policy");
    CHECK_REFUSED("it is a 'tandem.policy' file", agent.load(folder / "policy"));
    wider[i].make_agent().save(folder / "wider");
    CHECK_REFUSED("its network.hidden is [9], but the agent's is [8]",
                  agent.load(folder / "wider"));
    // This one is refused only once all the rest has been read.

    detail::TensorFile file(detail::ByteSource(folder / "good"), detail::checkpoint_format);
    const Tensors stored = tensors_of(folder / "good");
    std::vector<detail::TensorView> more{
        {"stranger", detail::NumberType::u8, {1}, detail::bytes_of("x")}};
    for (const auto& [name, entry] : file.tensors())
      more.push_back({name, entry.type, entry.shape, stored.at(name)});
    CHECK_REFUSED("no place for all of its 'stranger'",
                  load(detail::encode_tensor_file(detail::checkpoint_format,
                                                  {{"spec", file.metadata("spec")}}, more)));
    CHECK(differences(tensors_of(agent), before).empty());
  }
}

TEST_CASE("A checkpoint of other options is refused, unless they only say how to go on",
          "[agent]") {
  const ScratchFolder folder;
  Td3 saved(Pendulum::spec(), {.batch_size = 4, .replay = {50}, .warmup_steps = 10});
  Pendulum task;
  train(saved, task, {.steps = 30});
  saved.save(folder / "roomy");
  train(saved, task, {.steps = 30});
  saved.save(folder / "full");
  Td3 other(Pendulum::spec(), {.learning_rate = 0.1, .replay = {40}});
  other.load(folder / "roomy");
  CHECK(other.steps() == 30);
  CHECK_REFUSED("capacity 50", other.load(folder / "full"));
  CHECK_REFUSED("another algorithm",
                Ddpg(Pendulum::spec(), {.n_critics = 2}).load(folder / "roomy"));
  CHECK_REFUSED("critic2", Td3(Pendulum::spec(), {.n_critics = 3}).load(folder / "roomy"));
  CHECK_REFUSED("the environment has", Dqn(CartPole::spec()).load(folder / "roomy"));
  // As many arrays as Adam's, whose first would be taken for a mean square.
  CHECK_REFUSED(
      "of the kind 'adam', but the agent's is 'rmsprop'",
      Td3(Pendulum::spec(), {.optimizer = RmsProp{.momentum = 0.9}}).load(folder / "roomy"));
  Td3(Pendulum::spec(), {.optimizer = AdamW{}}).load(folder / "roomy");
  const BackgroundLearner background(other);
  CHECK_REFUSED("stop() that first", other.save(folder / "busy"));
}

TEST_CASE("Without its replay a checkpoint is small, and learning waits for a new warm-up",
          "[agent]") {
  const ScratchFolder folder;
  const DqnOptions options{.network = {.hidden = {4}},
                           .batch_size = 4,
                           .replay = {.prioritized = Prioritization()},
                           .warmup_steps = 50,
                           .update_every = 10};
  Dqn agent(CartPole::spec(), options);
  CartPole task;
  train(agent, task, {.steps = 2000});
  agent.save(folder / "large");
  agent.save(folder / "small", {.replay = false});
  CHECK(file_size(folder / "small") * 5 < file_size(folder / "large"));
  agent.load(folder / "small");
  CHECK(driver_of<detail::ReplayDriver>(agent).replay().size() == 0);
  CHECK(train(agent, task, {.steps = 59}).updates == 0);
  CHECK(train(agent, task, {.steps = 41}).updates == 5);
}

TEMPLATE_TEST_CASE("A checkpoint holds no backend, so it moves between them", "[agent]",
                   EVERY_BACKEND) {
  const ScratchFolder folder;
  const auto configs = stateful_configs<Dense>({backend_setting<TestType>()});
  const auto on_dense = stateful_configs<Dense>();
  for (std::size_t i = 0; i < configs.size(); ++i) {
    played(configs[i], 100).save(folder / "agent");
    Agent agent = on_dense[i].make_agent();
    agent.load(folder / "agent");
    CHECK(differences(tensors_of(agent), tensors_of(folder / "agent")).empty());
    CHECK(agent.open_streams() == 2);
    agent.end_all();
    CHECK(agent.open_streams() == 0);
  }
}

TEMPLATE_TEST_CASE("A new agent starts from a saved policy", "[agent]", EVERY_BACKEND) {
  const auto reseeded = stateful_configs<TestType>({"seed=4"});
  const auto configs = stateful_configs<TestType>();
  for (std::size_t i = 0; i < configs.size(); ++i) {
    INFO(configs[i].algorithm() << " on " << configs[i].env());
    const Policy policy = played(configs[i], 150).policy();
    Agent agent = reseeded[i].make_agent();
    agent.start_from(policy);
    CHECK(agent.policy().weights() == policy.weights());
    const Tensors held = tensors_of(agent);
    for (const char* target :
         {"networks/target/output.bias", "networks/target_actor/output.bias"}) {
      if (held.contains(target)) CHECK(held.at(target) == held.at("policy/network/output.bias"));
    }
    OwnLoop(configs[i]).play(agent, 150);
    // The first new observations do not throw the normalisation over.
    if (policy.weights().contains("normalizer.mean"))
      CHECK(distance(agent.policy().weights().at("normalizer.mean").values,
                     policy.weights().at("normalizer.mean").values) < 0.005);
    CHECK_REFUSED("has not acted yet", agent.start_from(policy));
  }
  CHECK_REFUSED(R"(its network.activation is "tanh", but the agent's is "relu")",
                Dqn(CartPole::spec()).start_from(Ppo(CartPole::spec()).policy()));
}

TEST_CASE("More memory than there is gets refused before any is taken", "[agent]") {
  const EnvironmentSpec wide{Box({100'000}), Box({1}, -1, 1)};
  CHECK_REFUSED("lower rollout_steps", Ppo(wide, {.rollout_steps = 1'000'000'000}));
  CHECK_REFUSED("lower batch_size", Sac(wide, {.batch_size = 1'000'000, .n_critics = 9}));
  CHECK_REFUSED("fewer networks",
                Td3(wide, {.network = {.hidden = {1000}}, .batch_size = 1, .n_critics = 1000}));
  CHECK_REFUSED("narrower layers",
                Dqn(CartPole::spec(), {.network = {.hidden = {1 << 20, 1 << 20}}}));
  CHECK_REFUSED("over the limit of 1024",
                Dqn(CartPole::spec(), {.network = {.hidden = std::vector<Index>(2000, 1)}}));
  CHECK_REFUSED("a history of 10000", Ppo(wide, {.history_len = 10'000}));
}

}  // namespace tandem::test
