#include <algorithm>
#include <cmath>
#include <numeric>

#include "drivers/example_store.hpp"
#include "drivers/plan_checks.hpp"
#include "drivers/update_context.hpp"
#include "memory/demonstration_reader.hpp"
#include "platform/paths.hpp"

namespace tandem::detail {
namespace {

/// Draws minibatches of demonstrated steps. Each slice is one update.
class ImitationDriver : public Driver {
 public:
  bool imitates() const final { return true; }
  bool due() const final { return updates_due_ > 0; }

 protected:
  ImitationDriver(DriverSetup setup, const ImitationPlan& plan, Rule<ImitationPlan> rule)
      : Driver(setup.policy, setup.seed, setup.gamma, std::move(setup.algorithm),
               std::move(setup.state)),
        plan_(plan),
        rule_(std::move(rule)),
        training_(new_store()) {}

  const ImitationPlan& plan() const { return plan_; }
  ExampleStore& training() { return training_; }
  ExampleStore new_store() {
    return {acting().layout(), acting().network().state_size(), plan_.sequence_steps};
  }
  void add_to_statistics(ConstMatrixView rows) {
    if (acting().spec().normalized)
      statistics().add(acting().layout(), acting().standardizer(), outliers().limited(rows));
  }
  void owe_update() { ++updates_due_; }

  void learn(std::int64_t steps) {
    --updates_due_;
    training_.begin_batch();
    while (training_.gather(random().below(training_.size())) < plan_.batch_size) {
    }
    log("train/loss", apply_rule(training_.batch(acting().standardizer()), steps));
    count_update();
  }
  double apply_rule(const Examples& batch, std::int64_t steps) {
    return rule_.update(batch, context_.begin(steps, batch.actions.rows()));
  }
  void persist_position(Archive& archive) override {
    statistics().persist(archive, acting().standardizer());
    archive.add("imitation/updates_due", updates_due_);
    if (archive.loading() && training_.size() == 0) updates_due_ = 0;
  }

 private:
  ImitationPlan plan_;
  Rule<ImitationPlan> rule_;
  ExampleStore training_;
  UpdateContext context_{*this};
  std::int64_t updates_due_ = 0;
};

/// Learns from the steps that a teacher or the host has demonstrated so far.
class LiveImitation final : public ImitationDriver {
 public:
  LiveImitation(DriverSetup setup, const ImitationPlan& plan, Rule<ImitationPlan> rule)
      : ImitationDriver(std::move(setup), plan, std::move(rule)) {}

  void accept(const Segment& segment) override {
    outliers().add(segment);
    add_to_statistics(segment.observations.row_range(0, segment.steps()));
    for (Index time = 0; time < segment.steps(); ++time) {
      training().add(segment, time);
      if (segment.records.row(time).back() != 0 && ++shown_ % plan().update_every == 0)
        owe_update();
    }
    training().limit(plan().capacity);
  }

  void advance(std::int64_t steps) override {
    if (acting().spec().normalized) statistics().publish(acting().standardizer());
    learn(steps);
  }

 private:
  void persist_position(Archive& archive) override {
    archive.add("imitation/shown_steps", shown_);
    if (archive.flag("imitation/stored", archive.keeps_replay())) {
      archive.add("imitation/examples", training());
    } else if (archive.loading()) {
      training().clear();
    }
    ImitationDriver::persist_position(archive);
  }

  std::int64_t shown_ = 0;
};

/// Learns from a file, until the loss of its held-out episodes has stopped falling. It then goes
/// back to the weights with which that loss was least.
class FileImitation final : public ImitationDriver {
 public:
  FileImitation(DriverSetup setup, const ImitationPlan& given, Rule<ImitationPlan> rule)
      : ImitationDriver(std::move(setup), given, std::move(rule)),
        held_out_(new_store()),
        best_(acting().network().twin()) {
    const PolicySpec& policy = acting().spec();
    Demonstrations all =
        DemonstrationReader(policy.environment, policy.critic_only).read(path_of(given.data));
    set_notice(all.notice);
    hash_ = all.hash;
    if (all.episodes.size() == 1 && given.held_out > 0) cut_into_parts(all.episodes);
    divide(all.episodes);
    if (policy.normalized) statistics().publish(acting().standardizer());
    const Index epoch = training().size() * training().stretch_steps() / given.batch_size;
    check_every_ = std::clamp<Index>(epoch, 100, 2000);
  }

  void accept(const Segment& /*segment*/) override {}
  bool offline() const override { return true; }
  bool finished() const override { return stale_checks_ >= plan().patience; }
  void request_update() override { owe_update(); }

  void advance(std::int64_t steps) override {
    learn(steps);
    if (updates() == 1 || updates() % check_every_ == 0) check(steps);
  }
  void conclude(std::int64_t steps) override {
    if (finished() || updates() == 0) return;
    check(steps);
    return_to_best();
  }

 private:
  /// So that a recording with no episode's end has some steps to hold out.
  void cut_into_parts(std::vector<StoredEpisode>& episodes) {
    constexpr Index parts = 10;
    const StoredEpisode whole = std::move(episodes.front());
    episodes.clear();
    for (Index time = 0, length = (whole.size() - 1) / parts + 1; time < whole.size(); ++time) {
      if (time % length == 0 && !whole[time].action.empty())
        episodes.emplace_back(acting().layout());
      episodes.back().add(whole[time]);
    }
  }

  void divide(std::vector<StoredEpisode>& episodes) {
    const Index count = std::ssize(episodes);
    const auto wanted = static_cast<Index>(std::ceil(plan().held_out * static_cast<double>(count)));
    random().shuffle(std::span(episodes));
    for (const StoredEpisode& episode : episodes) {
      for (Index time = 0; time < episode.size(); ++time)
        outliers().add_frame(episode[time].frame.data());
    }
    Matrix row(1, acting().layout().width());
    for (Index i = 0; i < count; ++i) {
      const bool held = i < std::min(wanted, count - 1);
      for (Index time = 0; !held && time < episodes[i].size(); ++time) {
        episodes[i].read_row(time, row.row(0));
        add_to_statistics(row);
      }
      (held ? held_out_ : training()).add(std::move(episodes[i]));
    }
  }

  /// The mean loss of a store's steps, or of an even sample of a large one's.
  double loss_of(ExampleStore& store, std::int64_t steps) {
    constexpr Index most_steps = 20'000;
    const Index count = std::clamp<Index>(most_steps / store.stretch_steps(), 1, store.size());
    double total = 0;
    double rows = 0;
    for (Index next = 0; next < count;) {
      store.begin_batch();
      Index gathered = 0;
      while (next < count && gathered < plan().batch_size)
        gathered = store.gather(next++ * store.size() / count);
      Examples batch = store.batch(acting().standardizer());
      batch.only_scored = true;
      total += apply_rule(batch, steps) * static_cast<double>(gathered);
      rows += static_cast<double>(gathered);
    }
    return total / rows;
  }

  void check(std::int64_t steps) {
    constexpr double least_gain = 0.01;
    const double own = loss_of(training(), steps);
    const double judged = held_out_.size() > 0 ? loss_of(held_out_, steps) : own;
    // The floor ends a fit that is exact for any purpose, and still improving.
    const double gain = std::max(least_gain * bar_, 1e-5);
    const bool first = updates() == 1;
    stale_checks_ = first || judged < bar_ - gain ? 0 : stale_checks_ + 1;
    if (stale_checks_ == 0) bar_ = judged;
    if (first || judged < least_[1]) {
      least_ = {own, judged};
      copy_weights(acting().network(), *best_);
    }
    show_losses({own, judged});
    if (finished()) return_to_best();
  }

  void return_to_best() {
    copy_weights(*best_, acting().network());
    show_losses(least_);
  }
  void show_losses(const std::array<double, 2>& losses) {
    metrics().set("train/training_loss", losses[0]);
    if (held_out_.size() > 0) metrics().set("train/held_out_loss", losses[1]);
  }

  static void copy_weights(const AnyNetwork& from, AnyNetwork& to) {
    std::vector<float> flat;
    from.save(flat);
    to.load(flat);
  }

  void persist_position(Archive& archive) override {
    std::uint64_t saved = hash_;
    archive.add("imitation/data", saved);
    if (saved != hash_)
      refuse("it learned from other demonstrations than ", plan().data,
             " now holds; start a new run --from it");
    archive.add("imitation/stale_checks", stale_checks_);
    archive.add("imitation/bar", bar_);
    archive.array<double>("imitation/least_losses", least_);
    best_->persist(archive, "imitation/best");
    ImitationDriver::persist_position(archive);
  }

  ExampleStore held_out_;
  std::unique_ptr<AnyNetwork> best_;
  std::uint64_t hash_ = 0;
  Index check_every_ = 1;
  /// The checks since the judged loss was last well below the one before, which is the bar.
  std::int64_t stale_checks_ = 0;
  double bar_ = 0;
  /// The training loss and the judged one, of the best weights.
  std::array<double, 2> least_{};
};

}  // namespace

UpdateSchedule schedule_of(const ImitationPlan& plan, const PolicySpec& /*policy*/) {
  require_at_least("batch_size", plan.batch_size, 1);
  require_at_least("sequence_steps", plan.sequence_steps, 1);
  require_at_least("patience", plan.patience, 1);
  require_at_least("update_every", plan.update_every, 1);
  require_at_least("capacity", plan.capacity, 1);
  return {.segment_steps = 1, .round_steps = plan.update_every};
}

MemoryEstimate memory_of(const ImitationPlan& plan) {
  return {.batch = 2 * static_cast<double>(plan.batch_size)};
}

std::shared_ptr<Driver> make_driver(DriverSetup setup, const ImitationPlan& plan,
                                    Rule<ImitationPlan> rule) {
  require_unused(setup.normalize_rewards, "normalize_rewards", "ImitationPlan");
  if (setup.extras_size != 1)
    refuse("an algorithm with an ImitationPlan explores with AwaitDemonstration");
  if (plan.data.empty())
    return std::make_shared<LiveImitation>(std::move(setup), plan, std::move(rule));
  return std::make_shared<FileImitation>(std::move(setup), plan, std::move(rule));
}

}  // namespace tandem::detail
