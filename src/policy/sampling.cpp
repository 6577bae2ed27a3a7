#include "policy/sampling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tandem/math/detail/drawn_actions.hpp"
#include "tandem/math/distributions.hpp"

namespace tandem::detail {
namespace {

/// SplitMix64, which a few lines of C can follow.
class PortableRandom {
 public:
  explicit PortableRandom(std::uint64_t state) : state_(state) {}

  static std::uint64_t advance(std::uint64_t& state) {
    return scramble(state += 0x9E3779B97F4A7C15U);
  }
  /// Within (0, 1), and exact as a float.
  double uniform() { return (static_cast<double>(advance(state_) >> 41U) + 0.5) * 0x1p-23; }

  /// Marsaglia's polar method.
  double normal() {
    while (true) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double square = x * x + y * y;
      if (square < 1) return x * std::sqrt(-2 * std::log(square) / square);
    }
  }

  /// Marsaglia and Tsang (2000), for a shape of at least 1. Above 1,000 their test would reject
  /// under one draw in 30,000, and floats are too coarse for it.
  double gamma(double shape) {
    const double d = std::min(shape, 1e12) - 1.0 / 3;
    while (true) {
      const double x = normal();
      const double root = 1 + x / std::sqrt(9 * d);
      const double v = root * root * root;
      if (v > 0 && (d > 1000 || std::log(uniform()) <= x * x / 2 + d * (1 - v + std::log(v))))
        return d * v;
    }
  }

 private:
  std::uint64_t state_;
};

/// The softmax of one discrete element, over its legal choices.
class Choices {
 public:
  Choices(const Head& head, std::span<const float> outputs, Mask mask, float temperature)
      : pair_{0, outputs[head.first]},
        logits_(head.decoding == Decoding::bernoulli ? std::span<const float>(pair_)
                                                     : head.of(outputs)),
        legal_(head.legal(mask)),
        temperature_(temperature),
        greatest_(logits_[masked_argmax(logits_, legal_)]) {
    for (Index i = 0; i < size(); ++i) total_ += weight(i);
  }
  Choices(const Choices&) = delete;
  Choices& operator=(const Choices&) = delete;
  ~Choices() = default;

  Index size() const { return std::ssize(logits_); }
  double probability(Index choice) const { return weight(choice) / total_; }

  Index draw(double uniform) const {
    double left = uniform * total_;
    Index chosen = 0;
    for (Index i = 0; i < size() && left >= 0; ++i) {
      const double own = weight(i);
      if (own > 0) chosen = i;
      left -= own;
    }
    return chosen;
  }

 private:
  double weight(Index choice) const {
    if (!legal_.empty() && legal_[choice] == 0) return 0;
    return std::exp((logits_[choice] - greatest_) / temperature_);
  }

  std::array<float, 2> pair_;  // A bool's logits.
  std::span<const float> logits_;
  Mask legal_;
  double temperature_;
  double greatest_;
  double total_ = 0;
};

bool has_distribution(const PolicyData& policy, const Head& head) {
  if (head.deviation) return !policy.log_deviations.empty();
  return head.decoding != Decoding::tanh || policy.spec.kind == PolicyKind::squashed_gaussian;
}

}  // namespace

void require_temperature(double temperature) {
  if (temperature >= 0 && temperature <= most_temperature) return;
  refuse("the temperature is ", temperature, ", but must be from 0 to ", most_temperature);
}

bool can_sample(const PolicyData& policy) {
  return std::ranges::all_of(policy.heads,
                             [&](const Head& head) { return has_distribution(policy, head); });
}

void require_sampling(const PolicyData& policy) {
  if (can_sample(policy)) return;
  refuse(
      "this policy has no deviations for its real actions, so it cannot sample. Those of ddpg, "
      "td3, td7 and es never have any. For one that version 1.0 saved, resume its run to save it "
      "again");
}

Index probability_count(const Head& head) {
  if (head.decoding == Decoding::bernoulli) return 2;
  return head.decoding == Decoding::categorical ? head.width : 0;
}

Index probability_count(const PolicyData& policy) {
  Index count = 0;
  for (const Head& head : policy.heads) count += probability_count(head);
  return count;
}

bool has_value(const PolicyData& policy) {
  const PolicyKind kind = policy.spec.kind;
  return kind == PolicyKind::q_values || kind == PolicyKind::dueling_q_values ||
         (kind == PolicyKind::stochastic && policy.spec.extra_outputs == 1);
}

void ActionOutputs::sample(float temperature, std::uint64_t& random,
                           std::span<float> action) const {
  for (Index i = 0; i < policy_.heads.size(); ++i) {
    const Head& head = policy_.heads[i];
    // Each element has its own stream, so that a rejection in one never moves the others' draws.
    PortableRandom own(PortableRandom::advance(random));
    const auto around_mean = [&](float log_deviation) {
      return outputs_[head.first] + std::exp(log_deviation) * std::sqrt(temperature) * own.normal();
    };
    double raw = 0;
    if (probability_count(head) > 0) {
      raw = static_cast<double>(Choices(head, outputs_, mask_, temperature).draw(own.uniform()));
    } else if (head.decoding == Decoding::beta) {
      const double first = own.gamma(1 + double{softplus(outputs_[head.first])} / temperature);
      raw =
          first / (first + own.gamma(1 + double{softplus(outputs_[head.first + 1])} / temperature));
    } else if (head.deviation) {
      raw = around_mean(policy_.log_deviations[*head.deviation]);
    } else {
      raw = std::tanh(around_mean(std::clamp(outputs_[policy_.heads.outputs() + i],
                                             DrawnActions::least_log_deviation,
                                             DrawnActions::most_log_deviation)));
    }
    action[i] = static_cast<float>(raw);
  }
  policy_.heads.to_environment(action, action);
}

void ActionOutputs::write_probabilities(float temperature, std::span<float> probabilities) const {
  auto next = probabilities.begin();
  for (const Head& head : policy_.heads) {
    if (probability_count(head) == 0) continue;
    const Choices choices(head, outputs_, mask_, temperature);
    for (Index i = 0; i < choices.size(); ++i) *next++ = static_cast<float>(choices.probability(i));
  }
}

std::optional<float> ActionOutputs::value() const {
  if (!has_value(policy_)) return std::nullopt;
  if (policy_.spec.kind == PolicyKind::stochastic) return outputs_.back();
  // As `QModel` values a state: the mean over the elements of each one's best legal Q value.
  const bool dueling = policy_.spec.kind == PolicyKind::dueling_q_values;
  float sum = 0;
  for (const Head& head : policy_.heads) {
    const std::span<const float> own = head.of(outputs_);
    sum += own[masked_argmax(own, head.legal(mask_))];
    if (dueling)
      sum += outputs_.back() -
             std::accumulate(own.begin(), own.end(), 0.0F) / static_cast<float>(head.width);
  }
  return sum / static_cast<float>(policy_.heads.size());
}

}  // namespace tandem::detail
