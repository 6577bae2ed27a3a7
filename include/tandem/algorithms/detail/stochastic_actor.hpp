#pragma once

#include "tandem/agent/detail/driver.hpp"
#include "tandem/models/detail/action_distribution.hpp"

namespace tandem::detail {

/// Draws from the policy, and notes each action's log-probability.
class StochasticActor final : public Exploration {
 public:
  template <class Options>
  StochasticActor(const PolicySpec& spec, const Options& /*options*/)
      : distribution_(spec.layout(), spec.heads()) {}

  Index note_size() const override { return 1; }

  void choose(Actor& actor, const Decisions& batch, Random& random) override {
    distribution_.set(actor.outputs(batch.observations, batch.states), batch.observations,
                      actor.log_deviations());
    for (Index row = 0; row < batch.records.rows(); ++row) {
      batch.records.row(row).back() = distribution_.sample(row, random, batch.records.row(row));
    }
  }

 private:
  ActionDistribution distribution_;
};

}  // namespace tandem::detail
