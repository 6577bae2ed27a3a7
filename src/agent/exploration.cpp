#include "tandem/agent/exploration.hpp"

#include "tandem/agent/detail/acting_network.hpp"
#include "tandem/env/detail/random_action.hpp"

namespace tandem {

ConstMatrixView ActionBatch::outputs() {
  if (!outputs_) outputs_ = network_->outputs(observations_, states_);
  return *outputs_;
}

std::span<const std::uint8_t> ActionBatch::mask(Index row) const {
  return network_->layout().mask(observations_.row(row));
}

void ActionBatch::act_greedily(Index row) {
  network_->heads().mode(outputs().row(row), mask(row), records_.row(row));
}

void ActionBatch::act_uniformly(Index row, Random& random) {
  using detail::Decoding;
  for (Index i = 0; i < action_size_; ++i) {
    const detail::Head& head = network_->heads()[i];
    if (head.decoding == Decoding::categorical) {
      records_(row, i) =
          static_cast<float>(detail::random_choice(head.width, head.legal(mask(row)), random));
    } else if (head.decoding == Decoding::tanh) {
      records_(row, i) = static_cast<float>(random.uniform(-1, 1));
    } else {
      detail::refuse("act_uniformly cannot choose a ", name_of(head.decoding),
                     " action; use it with a q_policy or a bounded_policy");
    }
  }
}

}  // namespace tandem
