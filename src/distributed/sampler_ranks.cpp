// Samplers on other ranks, with credit-based flow control. A sampler may have two trajectory
// batches on their way. The trainer returns a credit for each one that it takes, with the weights
// if they are new. So the queue is bounded, no send waits, and weights travel no more often than
// trajectories.

#include "core/attempt.hpp"
#include "distributed/rank_context.hpp"
#include "rollout/rollout_worker.hpp"

namespace tandem::detail {
namespace {

constexpr Index batches_in_flight = 2;

/// A message starts with one of these.
enum class Tag : std::uint8_t {
  // To a sampler. It sends `last` in answer to `stop`, or earlier if it fails.
  weights,
  credit,
  stop,
  // To the trainer.
  trajectories,
  interrupted,
  last,
};

std::shared_ptr<const Bytes> compose(Tag tag, const std::function<void(Archive&)>& body = {}) {
  return std::make_shared<const Bytes>(to_wire([&](Archive& archive) {
    archive.bits("tag", std::span(&tag, 1));
    if (body) body(archive);
  }));
}

Tag read_tag(Archive& archive) {
  Tag tag{};
  archive.bits("tag", std::span(&tag, 1));
  return tag;
}

class SamplerRankSource final : public ExperienceSource {
 public:
  SamplerRankSource(AgentCore& agent, const RankContext& context)
      : agent_(agent),
        context_(context),
        samplers_(context.group.size()),
        subscription_(agent.learner().publisher()),
        network_(make_acting_network(agent.spec())) {
    agent.learner().publish(agent.steps());
  }
  SamplerRankSource(const SamplerRankSource&) = delete;
  SamplerRankSource& operator=(const SamplerRankSource&) = delete;
  ~SamplerRankSource() override {
    static_cast<void>(attempt([&] {
      if (started_) stop();
      return true;
    }));
  }

  /// It returns with no steps now and then, so that the trainer can report and stop on time.
  EventBuffer& advance(std::int64_t /*wanted*/) override {
    if (!started_) start();
    const auto message = transport().receive(std::chrono::milliseconds(100));
    if (!message) return received_.events;
    WireReader reader(message->bytes);
    const Tag tag = read_tag(reader);
    if (tag == Tag::trajectories) {
      received_.persist(reader, agent_.segment_shape());
      agent_.accept(received_.experience);
      give_credit(message->from);
    } else if (tag == Tag::interrupted) {
      context_.group.interrupted() = true;
    } else {
      samplers_[message->from].done = true;
      RankFailure failure;
      failure.persist(reader);
      failure.raise(message->from);
    }
    return received_.events;
  }

  void abandon() override {}
  const EnvironmentBatch* first_batch() const override { return nullptr; }

 private:
  struct SamplerState {
    /// Whether it has been sent the newest `weights_`.
    bool up_to_date = false;
    bool done = false;
  };

  Transport& transport() const { return context_.group.transport(); }

  void start() {
    // A message for each step would cost more than the step, where that is quick.
    constexpr Index least = 8;
    exchange_command(
        context_.group,
        std::max(least, trajectory_batch_steps(agent_.schedule(), context_.group.size() - 1)));
    started_ = true;
    for (Index rank = 1; rank < context_.group.size(); ++rank) {
      for (Index i = 0; i < batches_in_flight; ++i) give_credit(rank);
    }
  }

  /// Sends the newest published weights, unless that rank has them.
  void send_weights(Index rank) {
    if (subscription_.refresh(network_)) {
      // By name and in PyTorch's layout, because the ranks' backends may differ.
      weights_ = compose(Tag::weights, [&](Archive& archive) { network_.persist(archive); });
      for (SamplerState& sampler : samplers_) sampler.up_to_date = false;
    }
    if (!std::exchange(samplers_[rank].up_to_date, true)) transport().send(rank, weights_);
  }

  void give_credit(Index rank) {
    send_weights(rank);
    std::int64_t steps = agent_.steps();
    const auto position = [&](Archive& archive) {
      archive.add("steps", steps);
      if (CurriculumState* curriculum = context_.stepping.curriculum)
        curriculum->persist_position(archive);
    };
    transport().send(rank, compose(Tag::credit, position));
  }

  void stop() {
    const auto stop_message = compose(Tag::stop);
    for (Index rank = 1; rank < context_.group.size(); ++rank) transport().send(rank, stop_message);
    for (auto left = std::ranges::count(samplers_, false, &SamplerState::done) - 1; left > 0;) {
      const auto message = transport().receive(Transport::Patience::max());
      WireReader reader(message->bytes);
      if (read_tag(reader) == Tag::last) --left;
    }
    transport().flush();
  }

  AgentCore& agent_;
  RankContext context_;
  std::vector<SamplerState> samplers_;  // By rank.
  bool started_ = false;
  TrajectoryBatch received_;
  WeightSubscription subscription_;
  ActingNetwork network_;
  /// The message with the newest published weights.
  std::shared_ptr<const Bytes> weights_;
};

class RankSampler {
 public:
  RankSampler(const SamplerSpec& spec, const RankContext& context)
      : group_(context.group),
        curriculum_(context.stepping.curriculum),
        worker_(spec, context.worker, *context.batch, context.stepping) {}

  void run(Index batch_steps) {
    RankFailure failure;
    try {
      sample(batch_steps);
    } catch (...) {
      failure = RankFailure::current();
    }
    send(Tag::last, [&](Archive& archive) { failure.persist(archive); });
    while (!stopped_) {
      const auto message = group_.transport().receive(Transport::Patience::max());
      WireReader reader(message->bytes);
      stopped_ = read_tag(reader) == Tag::stop;
    }
    group_.transport().flush();
  }

 private:
  void send(Tag tag, const std::function<void(Archive&)>& body = {}) {
    group_.transport().send(0, compose(tag, body));
  }

  void sample(Index batch_steps) {
    TrajectoryBatch& trajectories = worker_.sampler.trajectories();
    bool reported = false;
    for (read_messages(); !stopped_; read_messages()) {
      worker_.step();
      if (group_.interrupted_here() && !std::exchange(reported, true)) send(Tag::interrupted);
      if (trajectories.experience.steps() < batch_steps) continue;
      send(Tag::trajectories, [&](Archive& archive) {
        trajectories.persist(archive, worker_.sampler.collector().segment_shape());
      });
      trajectories.experience.clear();
      trajectories.events.clear();
      --credits_;
    }
  }

  /// Waits only while it has no credit.
  void read_messages() {
    while (!stopped_) {
      const auto message = group_.transport().receive(credits_ > 0 ? Transport::Patience::zero()
                                                                   : Transport::Patience::max());
      if (!message) return;
      WireReader reader(message->bytes);
      const Tag tag = read_tag(reader);
      stopped_ = tag == Tag::stop;
      if (tag == Tag::weights) worker_.sampler.network().persist(reader);
      if (tag != Tag::credit) continue;
      std::int64_t steps = 0;
      reader.add("steps", steps);
      if (curriculum_ != nullptr) curriculum_->persist_position(reader);
      worker_.sampler.catch_up(steps);
      ++credits_;
    }
  }

  ProcessGroup& group_;
  CurriculumState* curriculum_;
  Index credits_ = 0;
  bool stopped_ = false;
  RolloutWorker worker_;
};

}  // namespace

std::unique_ptr<ExperienceSource> sampler_rank_source(AgentCore& agent,
                                                      const RankContext& context) {
  return std::make_unique<SamplerRankSource>(agent, context);
}

void serve_as_sampler(const SamplerSpec& spec, const RankContext& context) {
  RankSampler sampler(spec, context);
  while (const Index batch_steps = exchange_command(context.group)) sampler.run(batch_steps);
}

}  // namespace tandem::detail
