#include "tandem/models/detail/action_distribution.hpp"

#include <algorithm>
#include <cmath>

#include "math/distribution_kernels.hpp"
#include "models/beta_head.hpp"

namespace tandem::detail {
namespace {

const FamilyKernels& family_of(const Head& head) {
  static const DistributionKernels& all = distribution_kernels();
  switch (head.decoding) {
    case Decoding::bernoulli:
      return all.bernoulli;
    case Decoding::categorical:
      return all.categorical;
    case Decoding::beta:
      return all.beta;
    case Decoding::squashed_gaussian:
      return all.squashed_gaussian;
    default:
      return all.gaussian;
  }
}

void turn_into(ConstMatrixView from, Matrix& to) {
  static const auto turn = distribution_kernels().turn;
  turn({const_cast<float*>(from.data()), from.rows(), from.columns(), from.stride()},
       to.flat().data(), to.columns());
}

/// One row of one head, for the scalar distributions.
struct HeadRow {
  std::vector<float> outputs;
  std::vector<std::uint8_t> mask;
  float log_deviation = 0;

  float kl(const HeadRow& other, Decoding decoding) const {
    switch (decoding) {
      case Decoding::bernoulli:
        return Bernoulli(outputs[0]).kl(Bernoulli(other.outputs[0]));
      case Decoding::categorical:
        return Categorical(outputs, mask).kl(Categorical(other.outputs, other.mask));
      case Decoding::beta:
        return BetaHead::of(outputs).kl(BetaHead::of(other.outputs));
      default:  // Squashing does not change it.
        return Gaussian(outputs[0], log_deviation).kl({other.outputs[0], other.log_deviation});
    }
  }
};

}  // namespace

ActionDistribution::ActionDistribution(RowLayout layout, Heads heads)
    : layout_(std::move(layout)),
      heads_(std::move(heads)),
      first_kept_{0},
      at_log_deviations_(heads_.deviations()) {
  for (const Head& head : heads_)
    first_kept_.push_back(first_kept_.back() + 2 * head.width + further_kept_lines);
}

void ActionDistribution::resize(Index rows, Index outputs) {
  if (rows == rows_ && outputs == outputs_.rows()) return;
  // An odd number of cache lines spreads the lines over all of the cache's sets.
  const Index stride = ((rows + 15) / 16 | 1) * 16;
  const auto pad = [&](Matrix& lines, Index count, float harmless) {
    lines.resize(count, stride);
    for (Index i = 0; i < count; ++i) std::ranges::fill(lines.row(i).subspan(rows), harmless);
  };
  rows_ = 0;  // Should an allocation fail.
  pad(outputs_, outputs, 0);
  pad(legal_, layout_.spec().mask_size(), 1);
  pad(raw_, heads_.size(), 0.5F);
  pad(weights_, 2, 0);
  kept_.resize(first_kept_.back(), stride);
  sums_.resize(2, stride);
  rows_ = rows;
}

HeadBatch ActionDistribution::batch_of(Index element) {
  const Head& head = heads_[element];
  return {.rows = rows_,
          .stride = outputs_.columns(),
          .width = head.width,
          .outputs = &outputs_(head.first, 0),
          .legal = head.mask_width > 0 ? &legal_(head.mask_first, 0) : nullptr,
          .raw = &raw_(element, 0),
          .log_deviation = head.deviation ? log_deviations_[*head.deviation] : 0,
          .inverse_deviation = head.deviation ? 1 / deviations_[*head.deviation] : 1,
          .kept = &kept_(first_kept_[element], 0)};
}

void ActionDistribution::set(ConstMatrixView outputs, ConstMatrixView observations,
                             std::span<const float> log_deviations) {
  resize(outputs.rows(), outputs.columns());
  turn_into(outputs, outputs_);
  for (Index row = 0; legal_.rows() > 0 && row < rows_; ++row) {
    const Mask mask = layout_.mask(observations.row(row));
    for (Index i = 0; i < legal_.rows(); ++i) legal_(i, row) = mask[i];
  }
  if (!std::ranges::equal(log_deviations, log_deviations_)) {
    log_deviations_.assign(log_deviations.begin(), log_deviations.end());
    deviations_ = log_deviations_;
    for (float& value : deviations_) value = std::exp(value);
  }
  for (Index i = 0; i < heads_.size(); ++i) {
    if (!heads_[i].deviation) family_of(heads_[i]).prepare(batch_of(i));
  }
}

inline float ActionDistribution::draw(Index element, Index row, Random& random) const {
  const Head& head = heads_[element];
  if (head.deviation)
    return outputs_(head.first, row) +
           deviations_[*head.deviation] * static_cast<float>(random.normal());
  const auto kept = [&](Index line) { return kept_(first_kept_[element] + line, row); };
  if (head.decoding == Decoding::bernoulli) return random.uniform() < kept(0) ? 1 : 0;
  if (head.decoding == Decoding::beta) return Beta(1.0 + kept(0), 1.0 + kept(1)).sample(random);

  // Counting needs no branch, which would be as hard to predict as the action.
  double left = random.uniform();
  Index choice = 0;
  for (Index i = 0; i < head.width; ++i) choice += static_cast<Index>((left -= kept(i)) >= 0);
  if (choice == head.width) {  // Rounding left a sliver over.
    choice = 0;
    for (Index i = 1; i < head.width; ++i) choice = kept(i) > kept(choice) ? i : choice;
  }
  return static_cast<float>(choice);
}

void ActionDistribution::add_scores(ConstMatrixView raw, float* entropies) {
  turn_into(raw, raw_);
  sums_.fill(0);
  for (Index i = 0; i < heads_.size(); ++i)
    family_of(heads_[i]).score(batch_of(i), &sums_(0, 0), entropies);
}

void ActionDistribution::sample(Random& random, MatrixView raw) {
  for (Index row = 0; row < rows_; ++row) {
    for (Index i = 0; i < heads_.size(); ++i) raw(row, i) = draw(i, row, random);
  }
  add_scores(raw, nullptr);
}

void ActionDistribution::score(ConstMatrixView raw) {
  for (Index i = 0; i < heads_.size(); ++i) {
    for (Index row = 0; heads_[i].decoding == Decoding::categorical && row < rows_; ++row)
      heads_.checked_choice(i, raw(row, i));
  }
  add_scores(raw, &sums_(1, 0));
}

double ActionDistribution::kl(const ActionDistribution& other) const {
  const auto read = [](const ActionDistribution& from, const Head& head, Index row, HeadRow& to) {
    to.outputs.resize(head.width);
    to.mask.resize(head.mask_width);
    for (Index i = 0; i < head.width; ++i) to.outputs[i] = from.outputs_(head.first + i, row);
    for (Index i = 0; i < head.mask_width; ++i)
      to.mask[i] = from.legal_(head.mask_first + i, row) != 0 ? 1 : 0;
    if (head.deviation) to.log_deviation = from.log_deviations_[*head.deviation];
  };
  HeadRow own;
  HeadRow theirs;
  double total = 0;
  for (Index i = 0; i < heads_.size(); ++i) {
    if (heads_[i].decoding != other.heads_[i].decoding)
      refuse("KL needs two distributions of one family");
    for (Index row = 0; row < rows_; ++row) {
      read(*this, heads_[i], row, own);
      read(other, other.heads_[i], row, theirs);
      total += own.kl(theirs, heads_[i].decoding);
    }
  }
  return total;
}

ConstMatrixView ActionDistribution::gradient(const Weights& weights) {
  at_outputs_.resize(outputs_.rows(), outputs_.columns());
  std::ranges::copy(weights.log_probs, &weights_(0, 0));
  std::ranges::copy(weights.entropies, &weights_(1, 0));
  if (has_values()) std::ranges::copy(weights.values, &at_outputs_(heads_.outputs(), 0));
  for (Index i = 0; i < heads_.size(); ++i) {
    const Head& head = heads_[i];
    const float at_deviation = family_of(head).gradient(
        batch_of(i), &weights_(0, 0), weights.entropies.empty() ? nullptr : &weights_(1, 0),
        &at_outputs_(head.first, 0));
    if (head.deviation) at_log_deviations_[*head.deviation] = at_deviation;
  }
  gradient_.resize(rows_, at_outputs_.rows());
  turn_into(at_outputs_.view().column_range(0, rows_), gradient_);
  return gradient_;
}

}  // namespace tandem::detail
