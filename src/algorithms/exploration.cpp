#include "tandem/algorithms/exploration.hpp"

#include <algorithm>
#include <cmath>

#include "tandem/agent/detail/acting_network.hpp"

namespace tandem {

void EpsilonGreedy::choose(ActionBatch& batch, Random& random) {
  const double epsilon = batch.steps() < warmup_steps_ ? 1 : epsilon_.at(batch.steps());
  for (Index row = 0; row < batch.size(); ++row) {
    if (random.uniform() < epsilon) {
      batch.act_uniformly(row, random);
    } else {
      batch.act_greedily(row);
    }
  }
}

void ActionNoise::choose(ActionBatch& batch, Random& random) {
  if (batch.steps() < warmup_steps_) {
    for (Index row = 0; row < batch.size(); ++row) batch.act_uniformly(row, random);
    return;
  }
  const double kept = 1 - detail::pull_of(noise_);
  const double spread = noise_.sigma.at(batch.steps()) * std::sqrt(detail::time_step_of(noise_));
  const MatrixView actions = batch.actions();
  for (Index row = 0; row < batch.size(); ++row) {
    batch.act_greedily(row);
    for (Index i = 0; i < actions.columns(); ++i) {
      float& noise = batch.episode_state()(row, i);
      noise = static_cast<float>(kept * noise + spread * random.normal());
      actions(row, i) = std::clamp(actions(row, i) + noise, -1.0F, 1.0F);
    }
  }
}

void SampleFromPolicy::choose(ActionBatch& batch, Random& random) {
  const detail::ActingNetwork& network = network_of(batch);
  if (!distribution_) distribution_.emplace(network.layout(), network.heads());
  distribution_->set(batch.outputs(), observations_of(batch), network.log_deviations());
  distribution_->sample(random, batch.actions());
  detail::copy_rows(detail::as_column(distribution_->log_probs()), batch.extras());
}

void AwaitDemonstration::choose(ActionBatch& batch, Random& /*random*/) {
  for (Index row = 0; row < batch.size(); ++row) {
    batch.act_greedily(row);
    batch.extras()(row, 0) = 0;
  }
}

}  // namespace tandem
