#pragma once

#include <memory>
#include <vector>

#include "agent/agent_core.hpp"
#include "rollout/stepper.hpp"
#include "tandem/memory/detail/rollout.hpp"

namespace tandem::detail {

/// What a rollout worker delivers: segments for the learner, and events for the callbacks.
struct TrajectoryBatch {
  Rollout experience;
  EventBuffer events;

  /// For another rank.
  void persist(Archive& archive, const SegmentShape& shape) {
    experience.persist(archive, "experience", shape);
    events.persist(archive);
  }
};

/// The acting side of an agent, alone: weights in, trajectories out. It has its own copy of the
/// policy and no learner.
class Sampler {
 public:
  Sampler(const SamplerSpec& spec, std::uint32_t worker)
      : network_(make_acting_network(spec)), collector_(network_, spec, worker) {}

  /// `steps` is the trainer's count, from which the exploration schedules go on.
  void catch_up(std::int64_t steps) { steps_ = std::max(steps_, steps); }
  void set_steps(std::int64_t steps) { steps_ = steps; }
  /// Takes up the learner's weights, if it has published newer ones.
  void refresh(WeightSubscription& weights) {
    if (const auto steps = weights.refresh(network_)) catch_up(*steps);
  }

  void act(std::span<const ActRequest> requests, MatrixView actions) {
    collector_.act(network_, requests, steps_, actions);
  }
  void observe(std::span<const StepReport> reports) {
    collector_.observe(reports, trajectories_.experience);
    steps_ += std::ssize(reports);
  }
  void end(StreamId stream) { collector_.end(stream, trajectories_.experience); }
  /// Cuts the open segments, so that the trajectories have every finished step.
  void flush() { collector_.flush(trajectories_.experience); }

  ActingNetwork& network() { return network_; }
  Collector& collector() { return collector_; }
  TrajectoryBatch& trajectories() { return trajectories_; }

 private:
  ActingNetwork network_;
  Collector collector_;
  TrajectoryBatch trajectories_;
  std::int64_t steps_ = 0;
};

/// A sampler with its environments, on cache lines of their own.
struct alignas(128) RolloutWorker {
  RolloutWorker(const SamplerSpec& spec, std::uint32_t number, EnvironmentBatch& batch,
                const StepperOptions& options)
      : sampler(spec, number), stepper(batch, options) {}

  void step() { stepper.step(sampler, sampler.trajectories().events); }
  void abandon() { stepper.abandon(sampler); }

  /// Without its undelivered trajectories.
  void persist(Archive& archive, StateLosses& losses) {
    archive.add("episodes", sampler.collector());
    stepper.persist(archive, sampler, losses);
  }

  Sampler sampler;
  Stepper stepper;
};

/// A rollout worker in the learner's own process, which subscribes to its weights.
struct LocalWorker : RolloutWorker {
  LocalWorker(AgentCore& agent, EnvironmentBatch& batch, const StepperOptions& options)
      : RolloutWorker(agent.spec(), agent.new_workers(1), batch, options),
        weights(agent.learner().publisher()) {}

  void refresh() { sampler.refresh(weights); }

  WeightSubscription weights;
};

/// A `Worker` for each batch, with the first weights published for them.
template <std::derived_from<LocalWorker> Worker>
std::vector<std::unique_ptr<Worker>> make_workers(AgentCore& agent,
                                                  const std::vector<EnvironmentBatch*>& batches,
                                                  StepperOptions options) {
  std::vector<std::unique_ptr<Worker>> workers;
  for (EnvironmentBatch* batch : batches) {
    workers.push_back(std::make_unique<Worker>(agent, *batch, options));
    options.first += batch->size();
  }
  agent.learner().publish(agent.steps());
  return workers;
}

/// An `ExperienceSource`'s layout.
template <class Worker>
std::vector<Index> layout_of(Index samplers, const std::vector<std::unique_ptr<Worker>>& workers) {
  std::vector<Index> layout{samplers};
  for (const auto& worker : workers) layout.push_back(worker->stepper.size());
  return layout;
}

}  // namespace tandem::detail
