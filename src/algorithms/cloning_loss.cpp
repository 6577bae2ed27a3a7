#include "tandem/algorithms/detail/cloning_loss.hpp"

#include <algorithm>
#include <cmath>

#include "tandem/math/distributions.hpp"

namespace tandem::detail {
namespace {

/// The weight of a width's error, beside that of the action.
constexpr float width_weight = 0.01F;

/// 0 for an element without bounds.
float half_range(const Head& head) {
  const float half = head.high / 2 - head.low / 2;
  return std::isfinite(half) ? half : 0;
}

/// From -1 to 1 between the bounds.
float within_bounds(const Head& head, float action) {
  return half_range(head) > 0 ? (action - (head.low / 2 + head.high / 2)) / half_range(head) : 0;
}

/// With the label's own entropy taken off, a perfect clone has a loss of 0.
float kl_term(float label, float log_prob) {
  return label > 0 ? label * (std::log(label) - log_prob) : 0;
}

}  // namespace

CloningLoss::CloningLoss(const PolicySpec& policy, double deviation, double smoothing)
    : layout_(policy.layout()),
      heads_(policy.heads()),
      outputs_deviations_(policy.kind == PolicyKind::squashed_gaussian),
      deviation_(static_cast<float>(deviation)),
      smoothing_(static_cast<float>(smoothing)) {}

double CloningLoss::operator()(const Examples& batch, ConstMatrixView outputs) {
  gradient_.resize(outputs.rows(), outputs.columns());
  gradient_.fill(0);
  double total = 0;
  for (Index row = 0; row < outputs.rows(); ++row) {
    const float weight = batch.weights[row];
    if (weight == 0) continue;
    const Mask mask = layout_.mask(batch.input.observations.row(row));
    for (Index i = 0; i < heads_.size(); ++i)
      total +=
          weight * loss_of(i, batch.actions(row, i), outputs.row(row), mask, gradient_.row(row));
    for (float& gradient : gradient_.row(row)) gradient *= weight;
  }
  return total;
}

float CloningLoss::loss_of(Index element, float action, std::span<const float> outputs, Mask mask,
                           std::span<float> gradient) const {
  const Head& head = heads_[element];
  const float output = outputs[head.first];
  switch (head.decoding) {
    case Decoding::categorical:
      return categorical_loss(static_cast<Index>(action - head.low), head.of(outputs),
                              head.legal(mask), head.of(gradient));
    case Decoding::bernoulli: {
      const float label = std::lerp(action, 0.5F, smoothing_);
      gradient[head.first] = sigmoid(output) - label;
      const Bernoulli coin(output);
      return kl_term(label, coin.log_prob(1)) + kl_term(1 - label, coin.log_prob(0));
    }
    case Decoding::beta:
      return beta_loss(within_bounds(head, action), head.of(outputs), head.of(gradient));
    case Decoding::gaussian: {
      const float unit = half_range(head) > 0 ? half_range(head) : 1;
      const float error = (output - action) / unit;
      gradient[head.first] = 2 * error / unit;
      return error * error;
    }
    case Decoding::squashed_gaussian:
    case Decoding::tanh:
      break;
  }
  // An action on its bound would drive the output without end, to where no gradient could move it.
  constexpr float farthest = 0.99F;
  const float squashed = std::tanh(output);
  const float error = squashed - std::clamp(within_bounds(head, action), -farthest, farthest);
  gradient[head.first] = 2 * error * (1 - squashed * squashed);
  if (!outputs_deviations_) return error * error;
  const Index place = heads_.outputs() + element;
  const float too_wide = outputs[place] - std::log(deviation_);
  gradient[place] = 2 * width_weight * too_wide;
  return error * error + width_weight * too_wide * too_wide;
}

float CloningLoss::categorical_loss(Index shown, std::span<const float> logits, Mask legal,
                                    std::span<float> gradient) const {
  const Categorical choices(logits, legal);
  const Index count = std::ssize(logits);
  const float each = smoothing_ / static_cast<float>(count - std::ranges::count(legal, 0));
  float loss = 0;
  for (Index i = 0; i < count; ++i) {
    if (!legal.empty() && legal[i] == 0) continue;
    const float label = each + (i == shown ? 1 - smoothing_ : 0);
    const float log_prob = choices.log_prob(static_cast<float>(i));
    gradient[i] = std::exp(log_prob) - label;
    loss += kl_term(label, log_prob);
  }
  return loss;
}

// Alpha and beta are 1 + a and 1 + b, so the mode is a / (a + b). Around the middle of the range
// the deviation is then 1 / sqrt(a + b + 3) halves of it.
float CloningLoss::beta_loss(float target, std::span<const float> outputs,
                             std::span<float> gradient) const {
  const float a = softplus(outputs[0]);
  const float b = softplus(outputs[1]);
  const float sum = std::max(a + b, 1e-6F);
  const float error = (a - b) / sum - std::clamp(target, -0.99F, 0.99F);
  const float too_narrow = std::log(sum / std::max(1 / (deviation_ * deviation_) - 3, 0.5F));
  const float at_sum = 2 * width_weight * too_narrow / sum;
  gradient[0] = (4 * error * b / (sum * sum) + at_sum) * sigmoid(outputs[0]);
  gradient[1] = (at_sum - 4 * error * a / (sum * sum)) * sigmoid(outputs[1]);
  return error * error + width_weight * too_narrow * too_narrow;
}

void CloningLoss::set_deviations(const Examples& batch, std::span<float> spreads,
                                 std::span<float> log_deviations) const {
  for (Index i = 0; i < heads_.size(); ++i) {
    const Head& head = heads_[i];
    if (!head.deviation) continue;
    double mean = 0;
    double square = 0;
    for (Index row = 0; row < batch.actions.rows(); ++row) {
      mean += double{batch.weights[row]} * batch.actions(row, i);
      square += double{batch.weights[row]} * batch.actions(row, i) * batch.actions(row, i);
    }
    float& spread = spreads[*head.deviation];
    spread += (static_cast<float>(std::sqrt(std::max(square - mean * mean, 0.0))) - spread) / 20;
    const float unit = head.decoding == Decoding::squashed_gaussian ? 1
                       : half_range(head) > 0                       ? half_range(head)
                                                                    : std::max(spread, 1e-3F);
    log_deviations[*head.deviation] = std::log(deviation_ * unit);
  }
}

}  // namespace tandem::detail
