// Samplers on other ranks. Each may have two parcels on their way, and gets leave for another when
// the trainer takes one, with the weights if they are new. So the queue is bounded, no send waits,
// and weights travel no more often than parcels.

#include "core/attempt.hpp"
#include "rollout/sampler.hpp"
#include "run/distributed_run.hpp"

namespace tandem::detail {
namespace {

constexpr Index parcels_in_flight = 2;

/// A message starts with one of these.
enum class Note : std::uint8_t {
  // To a sampler. It sends `last` in answer to `stop`, or earlier if it fails.
  weights,
  leave,
  stop,
  // To the trainer.
  parcel,
  interrupted,
  last,
};

std::shared_ptr<const Bytes> compose(Note note, const std::function<void(Archive&)>& body = {}) {
  return std::make_shared<const Bytes>(to_wire([&](Archive& archive) {
    archive.bits("note", std::span(&note, 1));
    if (body) body(archive);
  }));
}

Note note_in(Archive& archive) {
  Note note{};
  archive.bits("note", std::span(&note, 1));
  return note;
}

class SamplerRankSource final : public ExperienceSource {
 public:
  SamplerRankSource(AgentCore& agent, const RankContext& context)
      : agent_(agent), context_(context), posts_(context.group.size()) {}
  SamplerRankSource(const SamplerRankSource&) = delete;
  SamplerRankSource& operator=(const SamplerRankSource&) = delete;
  ~SamplerRankSource() override {
    static_cast<void>(attempt([&] {
      if (started_) stop();
      return true;
    }));
  }

  /// It comes back empty-handed now and then, so that the trainer can report and stop on time.
  EventBuffer& advance(std::int64_t /*wanted*/) override {
    if (!started_) start();
    const auto message = transport().receive(std::chrono::milliseconds(100));
    if (!message) return received_.events;
    WireReader reader(message->bytes);
    const Note note = note_in(reader);
    if (note == Note::parcel) {
      received_.persist(reader, agent_.segment_shape());
      agent_.accept(received_.experience);
      give_leave(message->from);
    } else if (note == Note::interrupted) {
      context_.group.halted() = true;
    } else {
      posts_[message->from].done = true;
      RankFailure failure;
      failure.persist(reader);
      failure.raise(message->from);
    }
    return received_.events;
  }

  void publish() override {
    ++edition_;
    weights_ = nullptr;
  }
  void abandon() override {}

 private:
  struct Post {
    std::int64_t edition = -1;
    bool done = false;
  };

  Transport& transport() const { return context_.group.transport(); }

  void start() {
    // A message for each step would cost more than the step, where that is quick.
    constexpr Index least = 8;
    context_.order(
        std::max(least, trajectory_batch_steps(agent_.cadence(), context_.group.size() - 1)));
    started_ = true;
    for (Index rank = 1; rank < context_.group.size(); ++rank) {
      for (Index i = 0; i < parcels_in_flight; ++i) give_leave(rank);
    }
  }

  void give_leave(Index rank) {
    if (std::exchange(posts_[rank].edition, edition_) != edition_) {
      if (!weights_)
        weights_ = compose(Note::weights,
                           [&](Archive& archive) { agent_.learner().actor().persist(archive); });
      transport().send(rank, weights_);
    }
    std::int64_t steps = agent_.steps();
    transport().send(rank,
                     compose(Note::leave, [&](Archive& archive) { archive.add("steps", steps); }));
  }

  void stop() {
    const auto notice = compose(Note::stop);
    for (Index rank = 1; rank < context_.group.size(); ++rank) transport().send(rank, notice);
    for (auto left = std::ranges::count(posts_, false, &Post::done) - 1; left > 0;) {
      const auto message = transport().receive(Transport::Patience::max());
      WireReader reader(message->bytes);
      if (note_in(reader) == Note::last) --left;
    }
    transport().flush();
  }

  AgentCore& agent_;
  RankContext context_;
  std::vector<Post> posts_;  // By rank.
  bool started_ = false;
  TrajectoryBatch received_;
  std::int64_t edition_ = 0;
  std::shared_ptr<const Bytes> weights_;  // Of this edition, once a sampler has needed them.
};

class RankSampler {
 public:
  RankSampler(const SamplerSpec& recipe, const RankContext& context)
      : group_(context.group), worker_(recipe, context.source, *context.batch, context.stepping) {}

  void run(Index trajectory_batch_steps) {
    RankFailure failure;
    try {
      sample(trajectory_batch_steps);
    } catch (...) {
      failure = RankFailure::current();
    }
    send(Note::last, [&](Archive& archive) { failure.persist(archive); });
    while (!stopped_) {
      const auto message = group_.transport().receive(Transport::Patience::max());
      WireReader reader(message->bytes);
      stopped_ = note_in(reader) == Note::stop;
    }
    group_.transport().flush();
  }

 private:
  void send(Note note, const std::function<void(Archive&)>& body = {}) {
    group_.transport().send(0, compose(note, body));
  }

  void sample(Index trajectory_batch_steps) {
    TrajectoryBatch& parcel = worker_.sampler.parcel();
    bool told = false;
    for (read_notes(); !stopped_; read_notes()) {
      worker_.step();
      if (group_.interrupted_here() && !std::exchange(told, true)) send(Note::interrupted);
      if (parcel.experience.steps() < trajectory_batch_steps) continue;
      send(Note::parcel, [&](Archive& archive) {
        parcel.persist(archive, worker_.sampler.collector().segment_shape());
      });
      parcel.experience.clear();
      parcel.events.clear();
      --leave_;
    }
  }

  /// Waits only while it has no leave to go on.
  void read_notes() {
    while (!stopped_) {
      const auto message = group_.transport().receive(leave_ > 0 ? Transport::Patience::zero()
                                                                 : Transport::Patience::max());
      if (!message) return;
      WireReader reader(message->bytes);
      const Note note = note_in(reader);
      stopped_ = note == Note::stop;
      if (note == Note::weights) worker_.sampler.actor().persist(reader);
      if (note != Note::leave) continue;
      std::int64_t steps = 0;
      reader.add("steps", steps);
      worker_.sampler.catch_up(steps);
      ++leave_;
    }
  }

  ProcessGroup& group_;
  Index leave_ = 0;
  bool stopped_ = false;
  RolloutWorker worker_;
};

}  // namespace

std::unique_ptr<ExperienceSource> sampler_rank_source(AgentCore& agent,
                                                      const RankContext& context) {
  return std::make_unique<SamplerRankSource>(agent, context);
}

void serve_as_sampler(const SamplerSpec& recipe, const RankContext& context) {
  RankSampler sampler(recipe, context);
  while (const Index trajectory_batch_steps = context.order()) sampler.run(trajectory_batch_steps);
}

}  // namespace tandem::detail
