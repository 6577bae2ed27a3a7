#pragma once

// Evolution strategies (Salimans et al., 2017): mirrored Gaussian noise on the weights of a
// deterministic policy, and a step along the noise weighted by the ranks of the returns. It departs
// from the paper in that noise is rebuilt from seeds rather than read from a shared table, and in
// having no virtual batch norm and no cap on episodes.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tandem/algorithms/agent.hpp"
#include "tandem/algorithms/detail/common_options.hpp"
#include "tandem/math/ranks.hpp"

namespace tandem {

/// `fields` says what each member does.
struct EsOptions {
  std::int64_t seed = 0;
  double gamma = 1;
  Schedule learning_rate = 0.02;
  NetworkOptions network{};
  std::int64_t history_len = 1;
  AnyOptimizer optimizer = Adam{};
  std::optional<double> max_gradient_norm{};
  std::optional<double> max_gradient_value{};
  bool normalize_observations = false;
  std::int64_t population = 64;
  double sigma = 0.05;

  void fields(Fields& table) {
    detail::add_leading_fields(table, *this);
    detail::add_optimizer_fields(table, *this);
    detail::add_normalization_field(table, *this);
    table.add("population", population,
              "Episodes in a generation, in mirrored pairs. More give a truer step.",
              Range::between(2, 1e7));
    table.add("sigma", sigma, "The deviation of the noise on each weight.",
              Range::between(1e-9, 1e6));
    if (population % 2 != 0)
      table.refuse(detail::text("has a population of ", population,
                                ", but mirrored pairs need an even one"));
  }
  void resolve() { detail::resolve(network, {.activation = Activation::tanh}); }
};

namespace detail {

/// Adds `scale` times a pair's noise. Member 2 k of a generation is +noise and member 2 k + 1
/// -noise.
inline void add_noise(std::uint64_t seed, std::int64_t generation, Index pair, double scale,
                      std::span<float> to) {
  Random random(derive_seed(derive_seed(seed, SeedUse::learning, generation), pair));
  for (float& value : to) value += static_cast<float>(scale * random.normal());
}

inline Index member_number(float noted, std::int64_t population) {
  if (noted >= 0 && noted < static_cast<float>(population)) return static_cast<Index>(noted);
  refuse("an episode plays member ", noted, " of a population of ", population);
}

/// Of n peers, each plays every n-th member.
struct MemberShare {
  Index rank = 0;
  Index size = 1;

  static MemberShare of(const Peers* peers) {
    return peers != nullptr ? MemberShare{peers->rank(), peers->size()} : MemberShare();
  }
  bool holds(Index member) const { return member % size == rank; }
  /// A peer that holds none plays one in vain.
  Index member(std::int64_t turn, Index population) const {
    return rank < population ? rank + turn % ((population - rank + size - 1) / size) * size : 0;
  }
};

/// Gives each new episode the generation's next member, and notes which. When all are out it starts
/// over, which also covers any member whose episode was abandoned.
class PerturbedActor final : public Explorer {
 public:
  PerturbedActor(const PolicySpec& /*spec*/, const EsOptions& options)
      : seed_(options.seed),
        population_(options.population),
        sigma_(options.sigma),
        members_((std::min)(options.population, most_kept)) {}

  Index memory_size() const override { return 1; }  // The member, plus 1.
  Index note_size() const override { return 1; }

  void choose(Actor& actor, const Decisions& batch, Random& /*random*/) override {
    if (actor.version() != generation_) {
      generation_ = actor.version();
      issued_ = 0;
      forget_members();
    }
    for (Index row = 0; row < batch.records.rows(); ++row) {
      const bool starts = batch.memory(row, 0) == 0;
      if (starts)
        batch.memory(row, 0) = static_cast<float>(1 + share_.member(issued_++, population_));
      const Index number =
          member_number(batch.records.row(row).back() = batch.memory(row, 0) - 1, population_);
      // Always from the centre as it is now, which the user may have overwritten.
      if (starts) place_of(number).number = -1;
      const ConstMatrixView observation = batch.observations.row_range(row, 1);
      const ConstMatrixView outputs =
          member(actor, number).outputs(observation, batch.states.row_range(row, 1));
      actor.heads().mode(outputs.row(0), actor.layout().mask(observation.row(0)),
                         batch.records.row(row));
    }
  }

  void persist(Archive& archive) override {
    archive.add("seed", seed_);
    archive.add("generation", generation_);
    archive.add("issued", issued_);
    if (archive.loading()) forget_members();
  }
  void join(const Peers* peers) override { share_ = MemberShare::of(peers); }

 private:
  /// Beyond this many, members share a network, and rebuild their weights when they find it taken.
  static constexpr std::int64_t most_kept = 256;

  struct Member {
    std::optional<Actor> actor;
    Index number = -1;
  };

  void forget_members() {
    for (Member& kept : members_) kept.number = -1;
  }

  Member& place_of(Index number) { return members_[number % std::ssize(members_)]; }

  Actor& member(Actor& centre, Index number) {
    Member& kept = place_of(number);
    if (!kept.actor) kept.actor.emplace(centre.spec(), centre.network().twin());
    if (kept.number != number) {
      centre.save(weights_);
      add_noise(seed_, generation_, number / 2, number % 2 == 0 ? sigma_ : -sigma_,
                std::span(weights_.network).first(centre.network().parameter_count()));
      kept.actor->load(weights_);
      kept.number = number;
    }
    return *kept.actor;
  }

  std::uint64_t seed_;
  std::int64_t population_;
  double sigma_;
  std::int64_t generation_ = 0;
  std::int64_t issued_ = 0;
  MemberShare share_;
  std::vector<Member> members_;
  Snapshot weights_;
};

template <Backend B>
class EsLearner final : public Learner {
 public:
  using Options = EsOptions;
  using Exploration = PerturbedActor;

  static PolicySpec policy_spec(const EnvironmentSpec& spec, const Options& options) {
    refuse_recurrence("es", options.network);
    if (any_embedder(options.network,
                     [](const Embedder& one) { return one.batch_norm || one.dropout > 0; })) {
      refuse(
          "es takes no gradient through its network, so batch_norm and dropout would do nothing; "
          "use normalize_observations or layer_norm");
    }
    return acting_spec(spec, options, [](const Field& field) {
      if (field.kind != Kind::real) return Decoding::categorical;
      return field.bounded() ? Decoding::tanh : Decoding::gaussian;
    });
  }
  static Cadence cadence(const Options& /*options*/) {
    return {.segment_steps = 64,
            .round_steps = Cadence::unlimited,
            .lockstep = true,
            .long_rounds = true};
  }

  EsLearner(const PolicySpec& spec, const Options& options, const B& backend)
      : options_(options),
        network_(backend.network(spec.network_spec(), seed_for(options, SeedUse::actor))),
        actor_(spec, detail::erase(network_)),
        descent_(make_descent(options)),
        scores_(options.population),
        scored_(options.population) {
    descent_.add(network_, options.optimizer, options.learning_rate);
  }

  void accept(const Segment& segment) override {
    Episode& episode = episodes_[segment.head.lane];
    if (segment.head.starts)
      episode = {.generation = segment.head.after_gap ? -1 : segment.head.version};
    for (const float reward : segment.rewards) {
      episode.score += episode.discount * reward;
      episode.discount *= options_.gamma;
    }
    statistics_.add(actor_.layout(), actor_.standardizer(),
                    segment.observations.row_range(0, segment.steps()));

    // Waiting for every member, rather than for the first to finish, does not favour short
    // episodes.
    const Index number = member_number(segment.records.row(0).back(), options_.population);
    if (!segment.head.ends || episode.generation != updates() || scored_[number] != 0 ||
        !MemberShare::of(peers_).holds(number))
      return;
    scores_[number] = episode.score;
    scored_[number] = 1;
    ++scored_count_;
  }

  void join(Peers* peers, std::uint64_t /*seed*/) override {
    peers_ = peers;
    if (follows(peers)) statistics_.forget();
  }
  /// Only the scores travel. Each peer rebuilds all the noise from the seed.
  void pool() override {
    std::vector<double> told(2 * options_.population);
    for (Index i = 0; i < options_.population; ++i) {
      if (scored_[i] == 0 || !MemberShare::of(peers_).holds(i)) continue;
      told[2 * i] = 1;
      told[2 * i + 1] = scores_[i];
    }
    peers_->sum(std::span(told));
    scored_count_ = 0;
    for (Index i = 0; i < options_.population; ++i) {
      scored_count_ += scored_[i] = told[2 * i] > 0 ? 1 : 0;
      scores_[i] = told[2 * i + 1];
    }
  }

  bool due() const override { return scored_count_ == options_.population; }

  bool mid_round() const override { return pair_ > 0; }

  /// A pair at a time, and with the last the step.
  void learn(std::int64_t steps) override {
    if (pair_ == 0) {
      const auto count = static_cast<double>(options_.population);
      metrics().set("train/mean_score",
                    std::accumulate(scores_.begin(), scores_.end(), 0.0) / count);
      centre_ranks(scores_, order_);
      gradient_.assign(network_.block().values().size(), 0);
    }
    add_to_gradient(pair_);
    if (++pair_ < options_.population / 2) return;

    pair_ = 0;
    scored_.assign(options_.population, 0);
    scored_count_ = 0;
    network_.block().gradient().write(gradient_);
    take_step(descent_, steps, metrics());
    count_update();
    statistics_.publish(actor_.standardizer(), peers_);
  }

  Actor& actor() override { return actor_; }
  void follow_actor() override { statistics_.assume(actor_.standardizer()); }
  typename B::Network& model() { return network_; }

 private:
  struct Episode {
    std::int64_t generation = 0;
    double score = 0;
    double discount = 1;
  };

  void add_to_gradient(Index pair) {
    const double advantage = scores_[2 * pair] - scores_[2 * pair + 1];
    add_noise(options_.seed, updates(), pair,
              -advantage / (static_cast<double>(options_.population) * options_.sigma), gradient_);
  }

  void persist_own(Archive& archive) override {
    archive.add("seed", options_.seed, 0, (std::numeric_limits<std::int64_t>::max)());
    archive.add("optimizer", descent_);
    statistics_.persist(archive, actor_.standardizer());
    archive.by_lane("episodes", episodes_, [&](Episode& episode) {
      archive.add("generation", episode.generation, -1, Archive::greatest_count);
      archive.add("score", episode.score);
      archive.add("discount", episode.discount);
    });
    archive.array<double>("scores", scores_, {options_.population});
    archive.array<std::uint8_t>("scored", scored_);
    scored_count_ = options_.population - std::count(scored_.begin(), scored_.end(), 0);
    archive.add("pair", pair_, 0, due() ? options_.population / 2 - 1 : 0);
    if (!archive.loading()) return;
    gradient_.assign(network_.block().values().size(), 0);
    for (Index pair = 0; pair < pair_; ++pair) add_to_gradient(pair);
  }

  Options options_;
  typename B::Network network_;
  Actor actor_;
  Descent descent_;
  ObservationStatistics statistics_;
  std::unordered_map<std::uint64_t, Episode> episodes_;  // By lane.
  std::vector<double> scores_;
  std::vector<std::uint8_t> scored_;
  std::int64_t scored_count_ = 0;
  Index pair_ = 0;
  std::vector<Index> order_;
  std::vector<float> gradient_;
  Peers* peers_ = nullptr;
};

}  // namespace detail

/// Evolution strategies, for any action in episodes that end. `model()` is its network.
template <Backend B = DefaultBackend>
class Es : public detail::AgentOf<detail::EsLearner<B>, B> {
 public:
  explicit Es(const EnvironmentSpec& environment, const EsOptions& options = {},
              const B& backend = {})
      : Es::AgentOf(environment, options, backend) {}
};

}  // namespace tandem
