// A copy of the learner on every rank. Each plays its own environments for a stretch of steps; then
// they meet, and all learn what is due. What they pool on the way is the algorithm's business.

#include "run/distributed_run.hpp"

namespace tandem::detail {
namespace {

class Replica {
 public:
  Replica(AgentCore& agent, const RankContext& context)
      : agent_(agent),
        group_(context.group),
        source_(context.source),
        stepper_(*context.batch, context.stepping) {}
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() {
    abandon();
    if (joined_) agent_.leave();
  }

  /// At rank 0 the events is then that of all the ranks.
  EventBuffer& play(Index stretch) {
    if (!joined_) join();
    std::int64_t theirs = 0;
    for (Index left = stretch; left > 0 && !group_.halted();) {
      const Index count = std::min(left, pace_);
      left -= count;
      theirs += play_and_call_roll(count);
    }
    gather_journals();
    agent_.pool(theirs);
    return events_;
  }

  void abandon() { stepper_.abandon(agent_); }

 private:
  /// Returns the others' steps. Slow environments meet more often, so that a failure or a signal is
  /// soon known. That changes no result.
  std::int64_t play_and_call_roll(Index count) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    const std::int64_t before = agent_.steps();
    for (Index step = 0; step < count && !agent_.learner().sated() && !group_.interrupted_here();
         ++step)
      stepper_.step(agent_, events_);

    const std::int64_t own = agent_.steps() - before;
    const bool slow = Clock::now() - start > std::chrono::milliseconds(250);
    const double weights = fingerprint();
    std::array sums{static_cast<double>(own), weights, slow ? 1.0 : 0.0};
    group_.sum(std::span(sums));
    if (sums[1] != weights * static_cast<double>(group_.size()))
      throw Error(
          "the ranks' weights have drifted apart, so they do not round alike; give all the same "
          "backend and kind "
          "of device, and on unlike processors the same TANDEM_KERNELS");
    pace_ = sums[2] > 0 ? std::max<Index>(1, count / 2) : std::max(pace_, 2 * count);
    return static_cast<std::int64_t>(sums[0]) - own;
  }

  void join() {
    group_.share([&](Archive& archive) { agent_.persist(archive); });
    joined_ = true;
    agent_.join(group_, source_);
  }

  /// Of the acting weights, and small enough to be summed exactly.
  double fingerprint() {
    if (std::exchange(seen_updates_, agent_.updates()) == agent_.updates()) return fingerprint_;
    agent_.learner().actor().save(snapshot_);
    fingerprint_ = 0;
    for (const auto* values : {&snapshot_.network, &snapshot_.log_deviations,
                               &snapshot_.standardizer.means, &snapshot_.standardizer.scales}) {
      for (const float value : *values)
        fingerprint_ = 31 * fingerprint_ + std::bit_cast<std::uint32_t>(value);
    }
    return fingerprint_;
  }

  void gather_journals() {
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
  std::uint32_t source_;
  Stepper stepper_;
  EventBuffer events_;
  EventBuffer theirs_;
  bool joined_ = false;
  Index pace_ = 1;  // The most steps between two roll calls.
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
    const Index stretch = stretch_of(agent_, wanted, context_.environments);
    context_.order(stretch);
    return replica_.play(stretch);
  }

  const std::atomic<bool>* learning_interrupt(const std::atomic<bool>* /*own*/) const override {
    return &context_.group.halted();
  }
  void abandon() override { replica_.abandon(); }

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
  while (const Index stretch = context.order()) {
    replica.play(stretch);
    agent.update({}, &context.group.halted());
  }
}

}  // namespace tandem::detail
