#pragma once

// How evolution strategies act: each episode plays one member of the population.

#include <algorithm>
#include <optional>
#include <vector>

#include "tandem/agent/detail/driver.hpp"

namespace tandem::detail {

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

  static MemberShare of(const Communicator* peers) {
    return peers != nullptr ? MemberShare{peers->rank(), peers->size()} : MemberShare();
  }
  bool holds(Index member) const { return member % size == rank; }
  /// For a peer that holds any.
  Index member(std::int64_t turn, Index population) const {
    return rank + turn % ((population - rank + size - 1) / size) * size;
  }
};

/// Gives each new episode the generation's next member, and notes which. When all are out it starts
/// over, which also covers any member whose episode was abandoned.
class PerturbedActor final : public Exploration {
 public:
  /// Beyond this many, members share a network, and rebuild their weights when they find it taken.
  static constexpr std::int64_t most_kept = 256;

  template <class Options>
  PerturbedActor(const PolicySpec& /*spec*/, const Options& options)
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
  void join(const Communicator* peers) override { share_ = MemberShare::of(peers); }

 private:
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
  WeightSnapshot weights_;
};

}  // namespace tandem::detail
