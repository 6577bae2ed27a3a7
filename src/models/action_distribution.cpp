#include "tandem/models/detail/action_distribution.hpp"

#include <algorithm>
#include <concepts>
#include <type_traits>

namespace tandem::detail {

/// Calls `body` with the head's family as a type.
template <class Body>
void ActionDistribution::visit(const Head& head, const Body& body) const {
  if (head.decoding == Decoding::categorical) {
    body(std::type_identity<Categorical>());
  } else {
    body(std::type_identity<Gaussian>());
  }
}

template <class Family>
Family ActionDistribution::at(const Head& head, Index row) const {
  const std::span<const float> own = head.of(outputs_.row(row));
  if constexpr (std::same_as<Family, Categorical>) {
    return Categorical(own, head.legal(Mask(masks_).subspan(row * mask_size_, mask_size_)));
  } else {
    return spreads_[head.deviation].moved_to(own[0]);
  }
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
    visit(heads_[i], [&]<class Family>(std::type_identity<Family>) {
      const auto element = at<Family>(heads_[i], row);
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
    visit(head, [&]<class Family>(std::type_identity<Family>) {
      for (Index row = 0; row < raw.rows(); ++row) {
        const float x = raw(row, i);
        if (std::same_as<Family, Categorical>) heads_.checked_choice(i, x);
        const auto element = at<Family>(head, row);
        log_probs[row] += element.log_prob(x);
        entropies[row] += element.entropy();
      }
    });
  }
}

float ActionDistribution::kl(Index row, const ActionDistribution& other) const {
  float total = 0;
  for (Index i = 0; i < heads_.size(); ++i) {
    if (heads_[i].decoding != other.heads_[i].decoding)
      refuse("KL needs two distributions of one family");
    visit(heads_[i], [&]<class Family>(std::type_identity<Family>) {
      total += at<Family>(heads_[i], row).kl(other.at<Family>(heads_[i], row));
    });
  }
  return total;
}

void ActionDistribution::gradient(ConstMatrixView raw, std::span<const float> log_prob_weights,
                                  std::span<const float> entropy_weights, MatrixView at_outputs,
                                  std::span<float> at_log_deviations) const {
  for (Index i = 0; i < heads_.size(); ++i) {
    const Head head = heads_[i];
    visit(head, [&]<class Family>(std::type_identity<Family>) {
      double at_deviation = 0;
      for (Index row = 0; row < raw.rows(); ++row) {
        const auto element = at<Family>(head, row);
        const std::span<float> out = head.of(at_outputs.row(row));
        if constexpr (std::same_as<Family, Categorical>) {
          element.gradient(raw(row, i), log_prob_weights[row], entropy_weights[row], out);
        } else {
          const auto both =
              element.gradient(raw(row, i), log_prob_weights[row], entropy_weights[row]);
          out[0] = both[0];
          at_deviation += both[1];
        }
      }
      if (std::same_as<Family, Gaussian>)
        at_log_deviations[head.deviation] = static_cast<float>(at_deviation);
    });
  }
}

}  // namespace tandem::detail
