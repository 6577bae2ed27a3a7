#include "rollout/games/self_play.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "agent/checkpoint.hpp"

namespace tandem {

void SelfPlayOptions::fields(Fields& table) {
  table.add("pool_size", pool_size, "The most past versions to keep as opponents.",
            Range::between(1, 1000));
  table.add("every", every, "Steps between two versions. Unset: a fiftieth of the run.",
            Range::at_least(1));
  table.add("latest_share", latest_share,
            "The share of games in which the learners play every side. The others are rated.",
            Range::below_one());
  table.add("random_opening", random_opening,
            "Up to this many first steps of a game are played at random, so that the learners meet "
            "varied positions. Unset: the game's own.",
            Range::between(0, 1e6));
}

namespace detail {

SelfPlay::SelfPlay(const SelfPlayOptions& options, std::int64_t run_steps, const Learners& learners,
                   Lineup& lineup, Seating home)
    : options_(options),
      every_(options.every.value_or(std::max<std::int64_t>(run_steps / 50, 1))),
      learners_(learners),
      lineup_(lineup),
      home_(std::move(home)),
      teams_(lineup.scored_teams(home_)),
      first_controller_(lineup.size()) {
  if (teams_.size() < 2)
    refuse("self_play needs learning players in at least two teams, and all of them are in '",
           lineup.game().players[std::ranges::find(home_, 0) - home_.begin()].team, "'");
  for (Index i = 0; i < options.pool_size * learners.size(); ++i) lineup.add(Controller());
}

void SelfPlay::fill(Index slot, const std::vector<Policy>& policies) {
  for (Index i = 0; i < learners_.size(); ++i) {
    const SamplerSpec& spec = learners_[i].core->spec();
    Controller& controller = lineup_[controller_of(slot, i)];
    controller.policy = std::make_unique<FrozenPolicy>(
        policies[i], learners_[i].core->driver().acting().network().twin());
    // A policy that is a distribution plays as it did in training. Q values play their best.
    const PolicyKind kind = spec.policy.kind;
    controller.temperature =
        kind == PolicyKind::stochastic || kind == PolicyKind::squashed_gaussian ? 1 : 0;
  }
}

void SelfPlay::refresh() {
  const auto recent = [&](const Version& one) { return learners_.steps() - one.steps < every_; };
  if (std::ranges::any_of(pool_, recent)) return;
  const Index slot = std::ssize(pool_) < options_.pool_size ? std::ssize(pool_) : most_redundant();
  fill(slot, learners_.policies());
  pool_.resize(std::max<Index>(std::ssize(pool_), slot + 1));
  pool_[slot] = {.steps = learners_.steps(), .rating = rating_};
  evidence_ = 0;
}

/// The version that leaves the smallest gap for its age. The oldest has no gap, and stays.
Index SelfPlay::most_redundant() const {
  const auto gap_for_age = [&](const Version& version) {
    const auto now = static_cast<double>(learners_.steps());
    double before = -infinity;
    double after = now;
    for (const Version& other : pool_) {
      const auto steps = static_cast<double>(other.steps);
      if (other.steps < version.steps) before = std::max(before, steps);
      if (other.steps > version.steps) after = std::min(after, steps);
    }
    return (after - before) / std::sqrt(now - static_cast<double>(version.steps));
  };
  return std::ranges::min_element(pool_, {}, gap_for_age) - pool_.begin();
}

/// In proportion to the square of what a version scores. The floor keeps each one's score current.
Index SelfPlay::pick(Random& random) const {
  const auto weight = [](const Version& one) { return 0.01 + (1 - one.score) * (1 - one.score); };
  double left = 0;
  for (const Version& version : pool_) left += weight(version);
  left *= random.uniform();
  Index slot = 0;
  while (slot + 1 < std::ssize(pool_) && (left -= weight(pool_[slot])) >= 0) ++slot;
  return slot;
}

const Seating& SelfPlay::deal(std::uint64_t seed, Index copies) {
  Random random(derive_seed(seed, SeedUse::selection));
  if (random.uniform() < options_.latest_share) return home_;
  const Index team = teams_[random.below(std::ssize(teams_))];
  if (games_left_ == 0) {
    opponent_ = pick(random);
    games_left_ = std::max<Index>(copies / 4, 1);
  }
  --games_left_;
  dealt_ = home_;
  for (PlayerId player = 0; player < std::ssize(dealt_); ++player) {
    if (lineup_.team_of(player) != team && home_[player] < learners_.size())
      dealt_[player] = controller_of(opponent_, home_[player]);
  }
  return dealt_;
}

Index SelfPlay::opening(std::uint64_t seed) const {
  const Index most = options_.random_opening.value_or(lineup_.game().random_opening);
  return Random(derive_seed(seed, SeedUse::exploration)).below(most + 1);
}

void SelfPlay::add_game(const GameTable& table) {
  const std::vector<Index> own = lineup_.scored_teams(table.seating);
  if (own.size() != 1) return;
  double total = 0;
  for (const Index other : teams_)
    total += other != own.front() ? table.score_against(lineup_, own.front(), other) : 0;
  add_result(table.seating, total / static_cast<double>(teams_.size() - 1));
}

// A version's rating never moves. The learners' rating takes Newton's steps toward the one that
// fits the games since the newest version, so that few games move it quickly and many keep it
// steady.
void SelfPlay::add_result(const Seating& seating, double score) {
  constexpr double least_evidence = 8;
  const Index slot = (std::ranges::max(seating) - first_controller_) / learners_.size();
  if (std::ranges::max(seating) < first_controller_ || slot >= std::ssize(pool_)) return;
  Version& version = pool_[slot];
  const double expected = 1 / (1 + std::pow(10, (version.rating - rating_) / 400));
  evidence_ += expected * (1 - expected);
  const double step = 400 / std::numbers::ln10 / (least_evidence + evidence_);
  rating_ += std::max(step, 1.0) * (score - expected);
  version.score += (score - version.score) / 50;
}

void SelfPlay::log(Metrics& row) const {
  row.set("self_play/elo", rating_);
  row.set("self_play/pool_size", static_cast<double>(pool_.size()));
}

void SelfPlay::persist(Archive& archive) {
  archive.add("rating", rating_);
  archive.add("evidence", evidence_);
  archive.require(evidence_ >= 0, "evidence");
  archive.list("versions", pool_, [&](Version& version) {
    archive.add("steps", version.steps, 0, learners_.steps());
    archive.add("rating", version.rating);
    archive.add("score", version.score);
    archive.require(version.score >= 0 && version.score <= 1, "score");
  });
  archive.add("opponent", opponent_, 0, std::max<Index>(std::ssize(pool_) - 1, 0));
  archive.add("games_left", games_left_);
  if (std::ssize(pool_) > options_.pool_size)
    refuse("its pool has ", pool_.size(), " versions, so self_play.pool_size cannot fall to ",
           options_.pool_size);
  for (Index slot = 0; slot < std::ssize(pool_); ++slot) {
    std::vector<Policy> policies;
    for (Index i = 0; i < learners_.size() && !archive.loading(); ++i)
      policies.push_back(lineup_[controller_of(slot, i)].policy->policy());
    persist_policies(archive, text("pool/", slot), learners_, policies);
    if (archive.loading()) fill(slot, policies);
  }
}

}  // namespace detail
}  // namespace tandem
