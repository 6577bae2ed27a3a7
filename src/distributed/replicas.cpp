// Data-parallel training: every rank has a copy of the learner. Each collects a chunk of steps from
// its own environments. The ranks then synchronise, and all do the learning that is due, during
// which their drivers average the gradients.

#include "distributed/rank_context.hpp"

namespace tandem::detail {
namespace {

class Replica {
 public:
  Replica(AgentCore& agent, const RankContext& context)
      : agent_(agent),
        group_(context.group),
        worker_(context.worker),
        curriculum_(context.stepping.curriculum),
        stepper_(*context.batch, context.stepping) {}
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() {
    abandon();
    if (joined_) agent_.leave();
  }

  /// At rank 0 the buffer then has the events of all the ranks.
  EventBuffer& collect(Index chunk) {
    if (!joined_) join();
    if (curriculum_ != nullptr)
      group_.broadcast([&](Archive& archive) { curriculum_->persist_position(archive); });
    std::int64_t theirs = 0;
    for (Index left = chunk; left > 0 && !group_.interrupted();) {
      const Index count = std::min(left, check_every_);
      left -= count;
      theirs += collect_and_check(count);
    }
    gather_events();
    agent_.synchronize(theirs);
    return events_;
  }

  void abandon() { stepper_.abandon(agent_); }

 private:
  /// Returns the other ranks' steps. Slow environments are checked more often, so that a failure or
  /// a signal is soon known. That changes no result.
  std::int64_t collect_and_check(Index count) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    const std::int64_t before = agent_.steps();
    for (Index step = 0; step < count && !agent_.driver().data_parallel()->has_enough() &&
                         !group_.interrupted_here();
         ++step)
      stepper_.step(agent_, events_);

    const std::int64_t own = agent_.steps() - before;
    const bool slow = Clock::now() - start > std::chrono::milliseconds(250);
    const double weights = fingerprint();
    std::array sums{static_cast<double>(own), weights, slow ? 1.0 : 0.0};
    group_.all_reduce(std::span(sums));
    if (sums[1] != weights * static_cast<double>(group_.size()))
      throw Error(
          "the ranks' weights have drifted apart, so they do not round alike; give all the same "
          "backend and kind of device, and on unlike processors the same TANDEM_KERNELS");
    check_every_ = sums[2] > 0 ? std::max<Index>(1, count / 2) : std::max(check_every_, 2 * count);
    return static_cast<std::int64_t>(sums[0]) - own;
  }

  void join() {
    group_.broadcast([&](Archive& archive) { agent_.persist(archive); });
    joined_ = true;
    agent_.join(group_, worker_);
  }

  /// A hash of the acting weights, small enough to be summed exactly.
  double fingerprint() {
    if (std::exchange(seen_updates_, agent_.updates()) == agent_.updates()) return fingerprint_;
    agent_.driver().acting().save(snapshot_);
    fingerprint_ = 0;
    for (const auto* values : {&snapshot_.network, &snapshot_.log_deviations,
                               &snapshot_.standardizer.means, &snapshot_.standardizer.scales}) {
      for (const float value : *values)
        fingerprint_ = 31 * fingerprint_ + std::bit_cast<std::uint32_t>(value);
    }
    return fingerprint_;
  }

  void gather_events() {
    if (group_.rank() > 0) {
      group_.gather(to_wire([&](Archive& archive) { events_.persist(archive); }));
      events_.clear();
      return;
    }
    const std::vector<Bytes> all = group_.gather({});
    for (const Bytes& bytes : std::span(all).subspan(1)) {
      WireReader reader(bytes);
      theirs_.persist(reader);
      events_.take(theirs_);
    }
  }

  AgentCore& agent_;
  ProcessGroup& group_;
  std::uint32_t worker_;
  CurriculumState* curriculum_;
  Stepper stepper_;
  EventBuffer events_;
  EventBuffer theirs_;
  bool joined_ = false;
  Index check_every_ = 1;  // The most steps between two status all-reduces.
  WeightSnapshot snapshot_;
  std::int64_t seen_updates_ = -1;
  std::uint32_t fingerprint_ = 0;
};

class ReplicaSource final : public ExperienceSource {
 public:
  ReplicaSource(AgentCore& agent, const RankContext& context)
      : agent_(agent), context_(context), replica_(agent, context) {}

  EventBuffer& advance(std::int64_t wanted) override {
    // A round that an earlier run left half done is this rank's alone.
    if (!std::exchange(started_, true)) agent_.update();
    const Index missing = agent_.schedule().round_steps - agent_.pending_steps();
    const Index chunk = chunk_steps(std::min(wanted, missing), context_.environments);
    exchange_command(context_.group, chunk);
    return replica_.collect(chunk);
  }

  const std::atomic<bool>* learning_interrupt(const std::atomic<bool>* /*own*/) const override {
    return &context_.group.interrupted();
  }
  void abandon() override { replica_.abandon(); }
  const EnvironmentBatch* first_batch() const override { return context_.batch; }

 private:
  AgentCore& agent_;
  RankContext context_;
  Replica replica_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<ExperienceSource> replica_source(AgentCore& agent, const RankContext& context) {
  return std::make_unique<ReplicaSource>(agent, context);
}

void serve_as_replica(AgentCore& agent, const RankContext& context) {
  Replica replica(agent, context);
  while (const Index chunk = exchange_command(context.group)) {
    replica.collect(chunk);
    agent.update({}, &context.group.interrupted());
  }
}

}  // namespace tandem::detail
