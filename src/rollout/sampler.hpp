#pragma once

#include "agent/agent_core.hpp"
#include "rollout/stepper.hpp"
#include "tandem/memory/detail/rollout.hpp"

namespace tandem::detail {

/// What a sampler returns.
struct TrajectoryBatch {
  Rollout experience;
  EventBuffer events;

  void persist(Archive& archive, const SegmentShape& shape) {
    experience.persist(archive, "experience", shape);
    events.persist(archive);
  }
};

/// The acting side of an agent, alone: weights in, experience out. It holds no learner and knows
/// nothing of how either travels.
class Sampler {
 public:
  Sampler(const SamplerSpec& recipe, std::uint32_t source)
      : actor_(make_acting_network(recipe)), collector_(actor_, recipe, source) {}

  /// `steps` is the trainer's count, from which schedules go on.
  void catch_up(std::int64_t steps) { steps_ = std::max(steps_, steps); }
  void load(const WeightSnapshot& weights, std::int64_t steps) {
    actor_.load(weights);
    catch_up(steps);
  }
  Actor& actor() { return actor_; }
  TrajectoryBatch& parcel() { return parcel_; }

  void act(std::span<const ActRequest> requests, MatrixView actions) {
    collector_.act(actor_, requests, steps_, actions);
  }
  void observe(std::span<const StepReport> reports) {
    collector_.observe(reports, parcel_.experience);
    steps_ += std::ssize(reports);
  }

  void end(StreamId stream) { collector_.end(stream, parcel_.experience); }
  void flush() { collector_.flush(parcel_.experience); }
  Collector& collector() { return collector_; }

 private:
  Actor actor_;
  Collector collector_;
  TrajectoryBatch parcel_;
  std::int64_t steps_ = 0;
};

/// A sampler with its environments, on cache lines of their own.
struct alignas(128) RolloutWorker {
  RolloutWorker(const SamplerSpec& recipe, std::uint32_t source, EnvironmentBatch& batch,
                const StepperOptions& options)
      : sampler(recipe, source), stepper(batch, options) {}

  void step() { stepper.step(sampler, sampler.parcel().events); }
  void abandon() { stepper.abandon(sampler); }

  /// As `Stepper::persist`. The parcel counts as in flight, and is not saved.
  Index persist(Archive& archive) {
    archive.add("collector", sampler.collector());
    return stepper.persist(archive, sampler);
  }

  Sampler sampler;
  Stepper stepper;
};

}  // namespace tandem::detail
