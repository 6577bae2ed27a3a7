#include "tandem/agent/exploration.hpp"

#include "tandem/agent/detail/acting_network.hpp"
#include "tandem/env/detail/random_action.hpp"

namespace tandem {
namespace {

bool is_legal(float choice, const detail::Head& head, detail::Mask mask) {
  if (choice < 0 || choice >= static_cast<float>(head.width)) return false;
  const auto index = static_cast<Index>(choice);
  const detail::Mask legal = head.legal(mask);
  return static_cast<float>(index) == choice && (legal.empty() || legal[index] != 0);
}

}  // namespace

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

void ActionBatch::require_valid() const {
  using detail::Decoding;
  if (!detail::all_finite(
          {records_.data(), static_cast<std::size_t>(size() * records_.columns())})) {
    throw DivergenceError(
        "the network's outputs are not finite, or the exploration strategy's actions are not. Try "
        "a lower learning_rate, or rewards and observations nearer to 1");
  }
  for (Index i = 0; i < action_size_; ++i) {
    const detail::Head& head = network_->heads()[i];
    for (Index row = 0; head.decoding == Decoding::tanh && row < size(); ++row) {
      if (std::abs(records_(row, i)) <= 1.0001F) continue;  // A vectorised tanh may round past 1.
      detail::refuse("the exploration strategy chose ", records_(row, i), " for action[", i,
                     "], which must be within [-1, 1]");
    }
    for (Index row = 0; head.decoding == Decoding::categorical && row < size(); ++row) {
      const float choice = records_(row, i);
      if (is_legal(choice, head, mask(row))) continue;
      detail::refuse("the exploration strategy chose ", choice, " for action[", i,
                     "], which must be a legal choice from 0 to ", head.width - 1);
    }
  }
}

}  // namespace tandem
