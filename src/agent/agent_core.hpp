#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "agent/collector.hpp"
#include "agent/learner.hpp"
#include "agent/learner_proxy.hpp"
#include "tandem/memory/detail/rollout.hpp"

namespace tandem::detail {

/// The inside of an `Agent`, which `train` calls in batches. It joins a `Collector`, which acts, to
/// a `Learner`, and decides when a rollout is cut. One lock runs its calls one at a time.
class AgentCore {
 public:
  AgentCore(std::shared_ptr<Driver> driver, SamplerSpec spec);

  void act(std::span<const ActRequest> requests, MatrixView actions);
  void observe(std::span<const StepReport> reports);
  /// Answers each stream's open action, if it has one, with the request's observation. Then acts.
  void take_turns(std::span<const ActRequest> requests, MatrixView actions);
  void add_reward(std::span<const StreamId> streams, double reward);
  void finish(std::span<const StreamId> streams);
  bool awaits(StreamId stream);
  /// For an imitator: stores `shown`, in the environment's units, in place of the stream's open
  /// action.
  void label(StreamId stream, std::span<const float> shown);
  /// Takes a turn, and labels it.
  void demonstrate(const ActRequest& request, std::span<const float> shown, std::span<float> own);
  /// Other learners of the same run have taken that many steps.
  void count_steps_of_others(Index count) {
    const std::scoped_lock lock(mutex_);
    add_steps(count);
    last_cut_ += count;
  }
  void end(StreamId stream);
  void end(Streams which);
  bool discard(StreamId stream);
  /// Takes the segments that a rollout worker has collected, and counts their steps.
  void accept(const Rollout& experience) { accept(experience, experience.steps()); }
  /// The same for workers whose steps are counted as they take them, before they are delivered.
  void accept(const Rollout& experience, Index new_steps);
  /// It stops after the slice during which `interrupt`, unless null, has been set.
  std::int64_t update(const UpdateBudget& budget = {},
                      const std::atomic<bool>* interrupt = nullptr);
  /// Makes an update due for an offline driver, and counts that as a step. Otherwise does nothing.
  void request_update();
  void start_from(const Policy& policy, bool is_clone,
                  std::span<const std::string> new_fields = {});
  void fine_tune(const FineTuning& options);

  /// Starts data-parallel training. `worker` picks this rank's own random numbers.
  void join(Communicator& ranks, std::uint32_t worker);
  void leave();
  /// A collective call, after the other ranks have taken that many steps between them.
  void synchronize(std::int64_t their_steps);

  /// Hands the learner to a background thread. Refuses a second one.
  void attach(LearnerProxy& proxy);
  void detach();

  Policy policy();
  /// Standardises rows as the learner's networks see them.
  void normalize(MatrixView rows);
  Metrics metrics();
  std::int64_t updates();
  bool update_due();
  Index open_streams();
  std::int64_t steps() const { return steps_; }

  /// Takes the lock, but refuses `caller` while a background thread has the learner.
  std::unique_lock<std::mutex> lock_learner(std::string_view caller);
  // These two are for whoever holds the lock.
  void persist(Archive& archive);
  void end_locked(Streams which) { collector_.end(which, sink()); }

  Learner& learner() { return learner_; }
  Driver& driver() const { return learner_.driver(); }
  /// The checkpoint that it last saved or loaded.
  std::filesystem::path& own_file() { return own_file_; }
  /// For a checkpoint that does not say which options it was saved with: those options, as JSON.
  std::string& earlier_options() { return earlier_options_; }
  AgentLog& log() { return learner_.log(); }
  /// Whether its weights come from learning, its own or a policy's.
  bool trained() const { return started_from_policy_ || driver().updates() > 0; }
  /// The steps that it has collected for the next round, on all ranks.
  Index pending_steps() const { return driver().waiting_steps() + collector_.open_steps(); }
  const SamplerSpec& spec() const { return spec_; }
  const UpdateSchedule& schedule() const { return spec_.schedule; }
  SegmentShape segment_shape() const { return collector_.segment_shape(); }
  /// Reserves that many numbers for rollout workers, and returns the first. The agent itself is 0.
  std::uint32_t new_workers(Index count) { return std::exchange(workers_, workers_ + count) + 1; }

 private:
  /// Where finished segments go: to the driver, or to the background thread.
  SegmentSink& sink();
  void act_locked(std::span<const ActRequest> requests, MatrixView actions);
  void take_turns_locked(std::span<const ActRequest> requests, MatrixView actions);
  void observe_locked(std::span<const StepReport> reports);
  bool rollout_is_full() const;
  bool cut_is_due() const;
  /// Hands every finished step over, even of episodes that go on.
  void cut_rollout();
  void send_to_background();
  void add_steps(Index count) { steps_.store(steps_ + count, std::memory_order_relaxed); }

  SamplerSpec spec_;
  Learner learner_;
  std::atomic<std::int64_t> steps_ = 0;
  std::uint32_t workers_ = 0;
  std::filesystem::path own_file_;
  std::string earlier_options_;
  bool started_from_policy_ = false;

  std::mutex mutex_;
  Collector collector_;
  std::vector<StepReport> late_reports_;
  /// The steps at which the last rollout was cut.
  std::int64_t last_cut_ = 0;
  LearnerProxy* background_ = nullptr;
  /// The background thread's updates that `update` has returned so far.
  std::int64_t reported_updates_ = 0;
};

}  // namespace tandem::detail
