#include <algorithm>
#include <numeric>

#include "drivers/plan_checks.hpp"
#include "drivers/update_context.hpp"
#include "drivers/weight_noise.hpp"
#include "tandem/memory/detail/by_slot.hpp"

namespace tandem::detail {
namespace {

/// Scores each member of a generation by one episode. It then rebuilds the members' noise from the
/// seed, one mirrored pair in each slice, and sums it into a gradient weighted by their fitness.
class PopulationDriver final : public Driver, public DataParallel {
 public:
  PopulationDriver(DriverSetup setup, const PopulationPlan& plan, Rule<PopulationPlan> rule)
      : Driver(setup.policy, setup.seed, setup.gamma, std::move(setup.algorithm),
               std::move(setup.state)),
        plan_(plan),
        rule_(std::move(rule)),
        seed_(static_cast<std::int64_t>(setup.seed)),
        scores_(plan.population),
        scored_(plan.population) {
    require_unused(setup.normalize_rewards, "normalize_rewards", "PopulationPlan");
  }

  void accept(const Segment& segment) override {
    Episode& episode = episodes_.at(segment.head.slot);
    if (segment.head.starts)
      episode = {.generation = segment.head.after_gap ? -1 : segment.head.version};
    outliers().add(segment);
    for (const float reward : segment.rewards) {
      episode.score += episode.discount * outliers().limited(reward);
      episode.discount *= gamma();
    }
    if (acting().spec().normalized)
      statistics().add(acting().layout(), acting().standardizer(),
                       outliers().limited(segment.observations.row_range(0, segment.steps())));

    // Waiting for every member, rather than for the first to finish, does not favour short
    // episodes.
    const Index member = member_number(segment.records.row(0).back(), plan_.population);
    if (!segment.head.ends || episode.generation != updates() || scored_[member] != 0 ||
        !MemberShare::of(ranks_).holds(member))
      return;
    scores_[member] = episode.score;
    scored_[member] = 1;
    ++scored_count_;
  }

  bool due() const override { return scored_count_ == plan_.population; }
  bool mid_round() const override { return next_pair_ > 0; }

  void advance(std::int64_t steps) override {
    if (next_pair_ == 0) {
      metrics().set("train/mean_score", std::accumulate(scores_.begin(), scores_.end(), 0.0) /
                                            static_cast<double>(plan_.population));
      rule_.prepare_generation(scores_);
      gradient_.assign(acting().network().parameter_count(), 0);
    }
    add_to_gradient(next_pair_);
    if (++next_pair_ < plan_.population / 2) return;

    next_pair_ = 0;
    scored_.assign(plan_.population, 0);
    scored_count_ = 0;
    // Every rank has the whole gradient, so the update needs no all-reduce.
    rule_.update(gradient_, context_.begin(steps, plan_.population));
    count_update();
    statistics().publish(acting().standardizer(), ranks_);
  }

  DataParallel* data_parallel() override { return this; }
  void join(Communicator& ranks, std::uint64_t /*seed*/) override {
    ranks_ = &ranks;
    if (is_secondary(ranks_)) statistics().forget();
  }
  void leave() override { ranks_ = nullptr; }

  /// Only the scores travel. Each rank rebuilds all the noise from the seed.
  void synchronize(Index /*open_steps*/) override {
    std::vector<double> all(2 * plan_.population);  // Whether each member is scored, and its score.
    for (Index i = 0; i < plan_.population; ++i) {
      if (scored_[i] == 0 || !MemberShare::of(ranks_).holds(i)) continue;
      all[2 * i] = 1;
      all[2 * i + 1] = scores_[i];
    }
    ranks_->all_reduce(std::span(all));
    scored_count_ = 0;
    for (Index i = 0; i < plan_.population; ++i) {
      scored_count_ += scored_[i] = all[2 * i] > 0 ? 1 : 0;
      scores_[i] = all[2 * i + 1];
    }
  }

  bool has_enough() const override {
    for (Index i = ranks_->rank(); i < plan_.population; i += ranks_->size()) {
      if (scored_[i] == 0) return false;
    }
    return true;
  }

 private:
  struct Episode {
    /// -1 if some of its steps were dropped.
    std::int64_t generation = 0;
    double score = 0;
    double discount = 1;
  };

  void add_to_gradient(Index pair) {
    const double advantage = scores_[2 * pair] - scores_[2 * pair + 1];
    add_noise(seed_, updates(), pair,
              -advantage / (static_cast<double>(plan_.population) * plan_.sigma), gradient_);
  }

  void persist_position(Archive& archive) override {
    archive.add("population/seed", seed_, 0, std::numeric_limits<std::int64_t>::max());
    statistics().persist(archive, acting().standardizer());
    episodes_.persist(archive, "population/episodes", [&](Episode& episode) {
      archive.add("generation", episode.generation, -1, Archive::greatest_count);
      archive.add("score", episode.score);
      archive.add("discount", episode.discount);
    });
    try {
      archive.array<double>("population/scores", scores_, {plan_.population});
    } catch (const InputError& error) {
      refuse("population cannot change to ", plan_.population,
             " within a run; start a new one from the policy (", error.what(), ")");
    }
    archive.array<std::uint8_t>("population/scored", scored_);
    scored_count_ = plan_.population - std::ranges::count(scored_, 0);
    archive.add("population/next_pair", next_pair_, 0, due() ? plan_.population / 2 - 1 : 0);
    if (!archive.loading()) return;
    gradient_.assign(acting().network().parameter_count(), 0);
    for (Index pair = 0; pair < next_pair_; ++pair) add_to_gradient(pair);
  }

  PopulationPlan plan_;
  Rule<PopulationPlan> rule_;
  std::int64_t seed_;
  UpdateContext context_{*this};
  BySlot<Episode> episodes_;
  /// Each member's return, and from the round's first slice on its fitness.
  std::vector<double> scores_;
  std::vector<std::uint8_t> scored_;
  std::int64_t scored_count_ = 0;
  Index next_pair_ = 0;
  std::vector<float> gradient_;
  Communicator* ranks_ = nullptr;
};

}  // namespace

UpdateSchedule schedule_of(const PopulationPlan& plan, const PolicySpec& policy) {
  require_at_least("population", plan.population, 2);
  if (plan.population % 2 != 0 || !std::isfinite(plan.sigma) || plan.sigma <= 0)
    refuse("the algorithm's plan needs an even population and a sigma above 0, not ",
           plan.population, " and ", plan.sigma);
  require_unused(policy.network.recurrent.has_value(), "network.recurrent", "PopulationPlan");
  return {.segment_steps = 64,
          .round_steps = UpdateSchedule::unlimited,
          .on_policy = true,
          .long_rounds = true};
}

MemoryEstimate memory_of(const PopulationPlan& plan) {
  const std::int64_t members = std::min(plan.population, WeightNoise::most_kept);
  return {.copies = MemoryEstimate::trained_copies + 2 * static_cast<double>(members)};
}

std::shared_ptr<Driver> make_driver(DriverSetup setup, const PopulationPlan& plan,
                                    Rule<PopulationPlan> rule) {
  return std::make_shared<PopulationDriver>(std::move(setup), plan, std::move(rule));
}

std::unique_ptr<Exploration> make_weight_noise(const PopulationPlan& plan, std::uint64_t seed) {
  return std::make_unique<WeightNoise>(plan, seed);
}

}  // namespace tandem::detail
