#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "agent/agent_log.hpp"
#include "agent/collector.hpp"
#include "agent/learner.hpp"
#include "tandem/memory/detail/rollout.hpp"

namespace tandem::detail {

/// Stands in for the learner while another thread has it. It is called under the agent's lock, and
/// never waits for learning.
class Relay : public SegmentSink {
 public:
  /// The agent has taken these steps, in at most that many streams at once. The learner may now
  /// have the segments accepted so far.
  virtual void send(std::int64_t steps, Index streams) = 0;
  /// With the newest whole weights.
  virtual Actor& actor() = 0;
  virtual const Metrics& metrics() = 0;
  /// Throws what the learner threw, once.
  virtual void rethrow() = 0;
  /// Takes over the learner, whose last whole weights are those of `settled`.
  virtual void begin(const Actor& settled, std::int64_t steps, Index streams) = 0;
  /// After its thread has stopped: gives the learner whatever is still on its way, and tells the
  /// collector what never will be.
  virtual void finish(Collector& collector) = 0;
};

/// The inside of an `Agent`, which `train` drives in batches. Calls take turns under one lock.
class AgentCore {
 public:
  AgentCore(std::unique_ptr<Learner> learner, SamplerSpec recipe);

  void act(std::span<const ActRequest> requests, MatrixView actions);
  void observe(std::span<const StepReport> reports);
  void end(StreamId stream);
  void end(Streams which);
  /// Takes segments from another collector.
  void accept(const Rollout& experience);
  /// It stops after the piece during which `interrupt`, unless null, has been set.
  std::int64_t update(const UpdateBudget& budget = {},
                      const std::atomic<bool>* interrupt = nullptr);
  void start_from(const Policy& policy);

  /// As the learner's. `source` picks this agent's own random numbers.
  void join(Communicator& peers, std::uint32_t source);
  void leave();
  /// The peers have taken that many steps meanwhile.
  void pool(std::int64_t their_steps);

  /// Refuses a second relay.
  void attach(Relay& relay);
  void detach();

  Policy policy();
  Metrics metrics();
  std::int64_t updates();
  bool update_due();
  Index open_streams();
  std::int64_t steps() const { return steps_; }

  /// Takes the lock, but refuses `user` while a relay has the learner.
  std::unique_lock<std::mutex> take_turn(std::string_view user);
  // These two are for whoever has the turn.
  void persist(Archive& archive);
  void end_in_turn(Streams which) { collector_.end(which, sink()); }
  Learner& learner() const { return *learner_; }
  /// The checkpoint that it last saved or loaded.
  std::filesystem::path& own_file() { return own_file_; }
  Pacer& pacer() { return pacer_; }
  AgentLog& log() { return log_; }
  const SamplerSpec& recipe() const { return recipe_; }
  const UpdateSchedule& cadence() const { return recipe_.cadence; }

  SegmentShape segment_shape() const { return collector_.segment_shape(); }
  /// The first of that many numbers for further collectors, which none has had before.
  std::uint32_t new_sources(Index count) { return std::exchange(sources_, sources_ + count) + 1; }

 private:
  SegmentSink& sink();
  /// With the weights of the last round that is complete.
  Actor& settled();
  Actor& acting();
  void hold(const Actor& source);
  void keep_lag();
  bool round_is_complete() const;
  bool cut_is_due() const;
  void cut();
  void feed_relay();
  class Stopwatch;
  void learn(const UpdateBudget& budget, Stopwatch& watch, const std::atomic<bool>* interrupt);
  void persist_stand_in(Archive& archive);
  void add_steps(Index count) { steps_.store(steps_ + count, std::memory_order_relaxed); }

  std::unique_ptr<Learner> learner_;
  SamplerSpec recipe_;
  Pacer pacer_;
  AgentLog log_;
  std::atomic<std::int64_t> steps_ = 0;
  std::uint32_t sources_ = 0;
  std::filesystem::path own_file_;

  std::mutex turn_;
  Collector collector_;
  std::int64_t cut_at_ = 0;
  Relay* relay_ = nullptr;
  std::int64_t reported_updates_ = 0;
  /// The steps that were left waiting when a budget last ran out.
  Index backlog_ = UpdateSchedule::unlimited;

  /// Acts in the learner's place: from its past weights with a lag, and otherwise while `holding_`,
  /// during a round that is spread over several calls.
  std::optional<Actor> stand_in_;
  std::vector<WeightSnapshot> past_;
  WeightSnapshot held_;
  bool holding_ = false;
};

inline Actor make_acting_network(const SamplerSpec& recipe) {
  return {recipe.policy, recipe.network(recipe.policy.network_spec())};
}

}  // namespace tandem::detail
