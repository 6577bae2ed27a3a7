#pragma once

// How the population driver explores: each episode plays one member of the population.

#include <algorithm>
#include <optional>
#include <vector>

#include "tandem/agent/detail/acting_network.hpp"
#include "tandem/agent/exploration.hpp"
#include "tandem/drivers/plans.hpp"

namespace tandem::detail {

/// Adds `scale` times a pair's noise. Member 2 k of a generation is +noise and member 2 k + 1
/// -noise.
inline void add_noise(std::uint64_t seed, std::int64_t generation, Index pair, double scale,
                      std::span<float> to) {
  Random random(derive_seed(derive_seed(seed, SeedUse::learning, generation), pair));
  for (float& value : to) value += static_cast<float>(scale * random.normal());
}

inline Index member_number(float stored, std::int64_t population) {
  if (stored >= 0 && stored < static_cast<float>(population)) return static_cast<Index>(stored);
  refuse("an episode plays member ", stored, " of a population of ", population);
}

/// With n ranks, each rank plays every n-th member.
struct MemberShare {
  Index rank = 0;
  Index size = 1;

  static MemberShare of(const Communicator* ranks) {
    return ranks != nullptr ? MemberShare{ranks->rank(), ranks->size()} : MemberShare();
  }
  bool holds(Index member) const { return member % size == rank; }
  /// The member for this rank's n-th episode. The rank has to hold at least one.
  Index member(std::int64_t n, Index population) const {
    return rank + n % ((population - rank + size - 1) / size) * size;
  }
};

/// Gives each new episode the generation's next member, and stores the member's number with each
/// step. After the last member it starts over, which also covers any whose episode was abandoned.
class WeightNoise final : public Exploration {
 public:
  /// Beyond this many, members share a network, and rebuild their weights when they find it taken.
  static constexpr std::int64_t most_kept = 256;

  WeightNoise(const PopulationPlan& plan, std::uint64_t seed)
      : seed_(seed),
        population_(plan.population),
        sigma_(plan.sigma),
        members_(std::min(plan.population, most_kept)) {}

  Index episode_state_size(Index /*action_size*/) const override {
    return 1;
  }  // The member, plus 1.
  Index extras_size() const override { return 1; }

  void choose(ActionBatch& batch, Random& /*random*/) override {
    ActingNetwork& centre = network_of(batch);
    if (centre.version() != generation_) {
      generation_ = centre.version();
      issued_ = 0;
      forget_members();
    }
    for (Index row = 0; row < batch.size(); ++row) {
      float& remembered = batch.episode_state()(row, 0);
      const bool starts = remembered == 0;
      if (starts) remembered = static_cast<float>(1 + share_.member(issued_++, population_));
      const Index number = member_number(batch.extras()(row, 0) = remembered - 1, population_);
      // Always from the centre as it is now, which the user may have overwritten.
      if (starts) place_of(number).number = -1;
      const ConstMatrixView observation = observations_of(batch).row_range(row, 1);
      const ConstMatrixView outputs = member(centre, number).outputs(observation, {nullptr, 1, 0});
      centre.heads().mode(outputs.row(0), batch.mask(row), batch.actions().row(row));
    }
  }

 private:
  void persist(Archive& archive) override {
    archive.add("seed", seed_);
    archive.add("generation", generation_);
    archive.add("issued", issued_);
    if (archive.loading()) forget_members();
  }
  void set_ranks(const Communicator* ranks) override { share_ = MemberShare::of(ranks); }

  struct Member {
    std::optional<ActingNetwork> network;
    Index number = -1;
  };

  void forget_members() {
    for (Member& kept : members_) kept.number = -1;
  }

  Member& place_of(Index number) { return members_[number % std::ssize(members_)]; }

  ActingNetwork& member(ActingNetwork& centre, Index number) {
    Member& kept = place_of(number);
    if (!kept.network) kept.network.emplace(centre.spec(), centre.network().twin());
    if (kept.number != number) {
      centre.save(weights_);
      add_noise(seed_, generation_, number / 2, number % 2 == 0 ? sigma_ : -sigma_,
                std::span(weights_.network).first(centre.network().parameter_count()));
      kept.network->load(weights_);
      kept.number = number;
    }
    return *kept.network;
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
