#include "tandem/models/detail/action_distribution.hpp"

#include <algorithm>

#include "models/families.hpp"

namespace tandem::detail {

template <class Family>
auto ActionDistribution::at(Family family, const Head& head, Index row) const {
  return family.at(head.of(outputs_.row(row)),
                   head.legal(Mask(masks_).subspan(row * mask_size_, mask_size_)),
                   head.deviation ? &spreads_[*head.deviation] : nullptr);
}

void ActionDistribution::set(ConstMatrixView outputs, ConstMatrixView observations,
                             std::span<const float> log_deviations) {
  outputs_ = outputs;
  masks_.clear();
  for (Index row = 0; layout_.spec().masked && row < observations.rows(); ++row) {
    const Mask mask = layout_.mask(observations.row(row));
    masks_.insert(masks_.end(), mask.begin(), mask.end());
    mask_size_ = std::ssize(mask);
  }
  spreads_.clear();
  for (const float log_deviation : log_deviations) spreads_.emplace_back(0, log_deviation);
}

float ActionDistribution::sample(Index row, Random& random, std::span<float> raw) const {
  float log_prob = 0;
  for (Index i = 0; i < heads_.size(); ++i) {
    with_family(heads_[i].decoding, [&](auto family) {
      const auto element = at(family, heads_[i], row);
      raw[i] = element.sample(random);
      log_prob += element.log_prob(raw[i]);
    });
  }
  return log_prob;
}

void ActionDistribution::score(ConstMatrixView raw, std::span<float> log_probs,
                               std::span<float> entropies) const {
  std::ranges::fill(log_probs, 0.0F);
  std::ranges::fill(entropies, 0.0F);
  for (Index i = 0; i < heads_.size(); ++i) {
    const Head head = heads_[i];
    with_family(head.decoding, [&](auto family) {
      for (Index row = 0; row < raw.rows(); ++row) {
        const float x = raw(row, i);
        if (head.decoding == Decoding::categorical) heads_.checked_choice(i, x);
        const auto element = at(family, head, row);
        log_probs[row] += element.log_prob(x);
        entropies[row] += family.entropy(element, x);
      }
    });
  }
}

float ActionDistribution::kl(Index row, const ActionDistribution& other) const {
  float total = 0;
  for (Index i = 0; i < heads_.size(); ++i) {
    if (heads_[i].decoding != other.heads_[i].decoding)
      refuse("KL needs two distributions of one family");
    with_family(heads_[i].decoding, [&](auto family) {
      total += at(family, heads_[i], row).kl(other.at(family, heads_[i], row));
    });
  }
  return total;
}

void ActionDistribution::gradient(ConstMatrixView raw, std::span<const float> log_prob_weights,
                                  std::span<const float> entropy_weights, MatrixView at_outputs,
                                  std::span<float> at_log_deviations) const {
  for (Index i = 0; i < heads_.size(); ++i) {
    const Head head = heads_[i];
    with_family(head.decoding, [&](auto family) {
      double at_deviation = 0;
      for (Index row = 0; row < raw.rows(); ++row) {
        at_deviation += family.back(at(family, head, row), head.of(outputs_.row(row)), raw(row, i),
                                    {log_prob_weights[row], entropy_weights[row]},
                                    head.of(at_outputs.row(row)));
      }
      if (head.deviation) at_log_deviations[*head.deviation] = static_cast<float>(at_deviation);
    });
  }
}

}  // namespace tandem::detail
