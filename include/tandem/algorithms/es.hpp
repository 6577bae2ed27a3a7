#pragma once

// Evolution strategies (Salimans et al., 2017): mirrored Gaussian noise on the weights of a
// deterministic policy, and a step along the noise weighted by the ranks of the returns. It departs
// from the paper in that noise is rebuilt from seeds rather than read from a shared table, and in
// having no virtual batch norm and no cap on episodes.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "tandem/agent/agent.hpp"
#include "tandem/algorithms/detail/common_options.hpp"
#include "tandem/algorithms/detail/perturbed_actor.hpp"
#include "tandem/math/detail/centred_ranks.hpp"
#include "tandem/memory/detail/by_slot.hpp"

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
};

namespace detail {

template <Backend B>
class EsLearner final : public Learner {
 public:
  using Options = EsOptions;
  using Exploration = PerturbedActor;

  static void resolve(Options& options) {
    detail::resolve(options.network, {.activation = Activation::tanh});
  }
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
  static UpdateSchedule cadence(const Options& /*options*/) {
    return {.segment_steps = 64,
            .round_steps = UpdateSchedule::unlimited,
            .lockstep = true,
            .long_rounds = true};
  }
  static MemoryEstimate demand(const Options& options, const UpdateSchedule& /*cadence*/) {
    const std::int64_t members = (std::min)(options.population, PerturbedActor::most_kept);
    return {.copies = MemoryEstimate::trained_copies + 2 * static_cast<double>(members)};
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
    Episode& episode = episodes_.at(segment.head.slot);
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
        !MemberShare::of(ranks_).holds(number))
      return;
    scores_[number] = episode.score;
    scored_[number] = 1;
    ++scored_count_;
  }

  void join(Communicator* peers, std::uint64_t /*seed*/) override {
    ranks_ = peers;
    if (follows(peers)) statistics_.forget();
  }
  /// Only the scores travel. Each peer rebuilds all the noise from the seed.
  void pool() override {
    std::vector<double> told(2 * options_.population);
    for (Index i = 0; i < options_.population; ++i) {
      if (scored_[i] == 0 || !MemberShare::of(ranks_).holds(i)) continue;
      told[2 * i] = 1;
      told[2 * i + 1] = scores_[i];
    }
    ranks_->sum(std::span(told));
    scored_count_ = 0;
    for (Index i = 0; i < options_.population; ++i) {
      scored_count_ += scored_[i] = told[2 * i] > 0 ? 1 : 0;
      scores_[i] = told[2 * i + 1];
    }
  }

  bool sated() const override {
    for (Index i = ranks_->rank(); i < options_.population; i += ranks_->size()) {
      if (scored_[i] == 0) return false;
    }
    return true;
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
    statistics_.publish(actor_.standardizer(), ranks_);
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
    episodes_.persist(archive, "episodes", [&](Episode& episode) {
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
  BySlot<Episode> episodes_;
  std::vector<double> scores_;
  std::vector<std::uint8_t> scored_;
  std::int64_t scored_count_ = 0;
  Index pair_ = 0;
  std::vector<Index> order_;
  std::vector<float> gradient_;
  Communicator* ranks_ = nullptr;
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
