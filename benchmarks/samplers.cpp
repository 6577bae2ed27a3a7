// samplers MICROSECONDS [THREADS]: the steps a second that IMPALA's samplers deliver from CartPoles
// that sleep for that long in each step. They are that many threads, or under mpiexec the other
// ranks. samplers: what the scaling page's cost model needs to know.

#include <cstdio>
#include <thread>

#include "distributed/wire.hpp"
#include "rollout/rollout_worker.hpp"
#include "tandem/mpi.hpp"
#include "tandem/tandem.hpp"
#include "timing.hpp"

namespace {

using namespace tandem;

struct SlowPole {
  std::chrono::microseconds pause;
  CartPole pole{};

  static EnvironmentSpec spec() { return CartPole::spec(); }
  auto reset(std::uint64_t seed) { return pole.reset(seed); }
  auto step(const Action& action) {
    std::this_thread::sleep_for(pause);
    return pole.step(action);
  }
};

/// Between the first update after two seconds and the first after eight, so that no start-up
/// counts.
void time_samplers(std::chrono::microseconds pause, Index threads) {
  Mpi ranks;
  Impala agent(CartPole::spec());
  TrainOptions options{.steps = Index{1} << 50U, .threads = threads + 1, .ranks = &ranks};
  const auto start = benchmark::Clock::now();
  std::optional<std::pair<double, std::int64_t>> first;
  options.on_update = [&](const UpdateEvent& event) {
    const double now = benchmark::seconds_since(start);
    if (!first && now >= 2) first = {now, event.steps};
    if (now < 8) return Flow::proceed;
    std::printf("%.0f\n", static_cast<double>(event.steps - first->second) / (now - first->first));
    return Flow::stop;
  };
  train(agent, [&] { return SlowPole{pause}; }, options);
}

/// A sampler's messages are played first, so that the learner is timed alone.
void print_costs(const char* preset, Index batch_steps) {
  const Config config = Config::load(preset);
  Agent agent = config.make_agent();
  detail::AgentCore& core = detail::core_of(agent);
  const auto batch = config.environment_factory()(1);
  detail::RolloutWorker worker(core.spec(), 1, *batch, {});
  std::vector<detail::Bytes> messages;
  double bytes = 0;
  for (Index steps = 0; steps < 8192;) {
    detail::TrajectoryBatch& trajectories = worker.sampler.trajectories();
    while (trajectories.experience.steps() < batch_steps) worker.step();
    steps += trajectories.experience.steps();
    bytes += static_cast<double>(messages
                                     .emplace_back(detail::to_wire([&](auto& archive) {
                                       trajectories.persist(archive, core.segment_shape());
                                     }))
                                     .size());
    trajectories = {};
  }
  const auto weights = [&] {
    return detail::to_wire([&](auto& archive) { core.driver().acting().persist(archive); }).size();
  };
  detail::TrajectoryBatch received;
  benchmark::BestTime time;
  constexpr int rounds = 7;
  for (int round = 0; round < rounds; ++round) {
    time.run(std::ssize(messages), [&](std::int64_t i) {
      detail::WireReader reader(messages[i]);
      received.persist(reader, core.segment_shape());
      core.accept(received.experience);
      if (core.update() > 0) weights();
    });
  }
  const double steps = static_cast<double>(agent.steps()) / rounds;
  const double each = steps / static_cast<double>(messages.size());
  std::printf(
      "%s: messages of %.0f steps, %.0f bytes a step; weights of %zu bytes; the learner takes %.0f "
      "steps/s\n",
      preset, each, bytes / steps, weights(), each / time.seconds);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    time_samplers(std::chrono::microseconds(std::stoll(argv[1])),
                  argc > 2 ? std::stoll(argv[2]) : 0);
    return 0;
  }
  print_costs("impala-cartpole", 16);
  print_costs("ddpg-pendulum", 8);
}
