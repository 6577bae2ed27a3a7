#pragma once

#include <cstdint>

#include "tandem/agent/detail/driver.hpp"
#include "tandem/algorithms/detail/common_options.hpp"
#include "tandem/memory/detail/replay.hpp"
#include "tandem/models/q_model.hpp"

namespace tandem::detail {

template <class Options>
void add_replay_fields(Fields& table, Options& options) {
  table.add("batch_size", options.batch_size, "Steps drawn from replay for each update.",
            Range::between(1, 1e6));
  table.add("replay", options.replay, "The store of past steps.");
  table.add("warmup_steps", options.warmup_steps,
            "Steps of random actions before the first update.", Range::at_least(0));
  table.add("update_every", options.update_every,
            "Environment steps between two rounds of updates.", a_count);
  table.add("updates_per_round", options.updates_per_round,
            "Raise it when steps cost more than updates.", a_count);
  table.add("target_every", options.target_every,
            "Updates between two moves of the target networks.", a_count);
  table.add("tau", options.tau, "How far the targets move; 1 is a hard copy.", Range::share());
  table.add("n_step", options.n_step,
            "Steps of real reward in each target. More learn faster, with more bias.", a_count);
  table.add("loss", options.loss,
            "On the error of a Q value: squared, huber, or a registered name.");
}

/// Keeps a replay, and draws minibatches from it at a fixed ratio to the steps that arrive.
class ReplayLearner : public Learner {
 public:
  void accept(const Segment& segment) final {
    replay_.accept(segment);
    for (Index t = 0; t < segment.steps(); ++t) {
      ++received_;
      if (received_ - emptied_at_ > warmup_steps_ && received_ % update_every_ == 0)
        owed_ += updates_per_round_;
    }
  }

  template <class Options>
  static UpdateSchedule cadence(const Options& options) {
    return {.segment_steps = 1,
            .round_steps = options.update_every,
            .long_rounds = options.updates_per_round > 1};
  }
  template <class Options>
  static MemoryEstimate demand(const Options& options, const UpdateSchedule& /*cadence*/) {
    return {.batch = static_cast<double>(options.batch_size)};
  }

  bool due() const final { return owed_ > 0; }

  bool mid_round() const final { return owed_ % updates_per_round_ != 0; }

  void learn(std::int64_t steps) final {
    --owed_;
    const QReport report = learn_from(replay_.sample(batch_size_, random_, steps), steps);
    replay_.prioritize(report.errors);
    metrics().set("train/q_value", report.mean_value);
    count_update();
  }

  Replay& replay() { return replay_; }
  /// One update.
  virtual QReport learn_from(const Transitions& batch, std::int64_t steps) = 0;

 protected:
  template <class Options>
  ReplayLearner(const PolicySpec& spec, const Options& options)
      : replay_(spec.layout(), options.replay, options.gamma, options.n_step),
        random_(seed_for(options, SeedUse::learning)),
        batch_size_(options.batch_size),
        warmup_steps_(options.warmup_steps),
        update_every_(options.update_every),
        updates_per_round_(options.updates_per_round) {}

  Random& random() { return random_; }

  void persist_own(Archive& archive) override {
    archive.add("random", random_);
    archive.add("received", received_);
    archive.add("emptied_at", emptied_at_);
    archive.add("owed", owed_);
    if (archive.flag("has_replay", archive.keeps_replay())) {
      archive.add("replay", replay_);
    } else if (archive.loading()) {
      // Learning waits for another warm-up's worth of steps.
      replay_.clear();
      emptied_at_ = received_;
      owed_ = 0;
    }
  }

 private:
  Replay replay_;
  Random random_;
  Index batch_size_;
  std::int64_t warmup_steps_;
  std::int64_t update_every_;
  std::int64_t updates_per_round_;
  std::int64_t received_ = 0;
  std::int64_t emptied_at_ = 0;
  std::int64_t owed_ = 0;
};

}  // namespace tandem::detail
