#pragma once

#include <span>
#include <vector>

#include "tandem/core/random.hpp"
#include "tandem/models/detail/heads.hpp"

namespace tandem::detail {

struct HeadBatch;

/// The distribution of a whole raw action, whose elements are independent, for each row of a batch.
/// A returned view lives until the next `set`.
class ActionDistribution {
 public:
  ActionDistribution(RowLayout layout, Heads heads);

  const Heads& heads() const { return heads_; }
  bool masked() const { return layout_.spec().masked; }
  Index rows() const { return rows_; }

  /// Copies the outputs, and the masks out of `observations`. One output after the heads' is the
  /// state's value.
  void set(ConstMatrixView outputs, ConstMatrixView observations,
           std::span<const float> log_deviations);

  /// Draws an action into each row of `raw`. Only `log_probs` may follow.
  void sample(Random& random, MatrixView raw);
  void score(ConstMatrixView raw);
  std::span<const float> log_probs() const { return line(sums_, 0); }
  std::span<const float> entropies() const { return line(sums_, 1); }
  /// Empty unless the outputs have them.
  std::span<const float> values() const {
    return has_values() ? line(outputs_, heads_.outputs()) : std::span<const float>();
  }
  /// The sum over the rows of KL(this || other).
  double kl(const ActionDistribution& other) const;

  /// A loss's derivatives at each row's numbers. `entropies` is empty if they are all 0.
  struct Weights {
    std::span<const float> log_probs;
    std::span<const float> entropies;
    std::span<const float> values;
  };
  /// After `score`: that loss's gradient at the outputs. It also fills `at_log_deviations`.
  ConstMatrixView gradient(const Weights& weights);
  std::span<const float> at_log_deviations() const { return at_log_deviations_; }

 private:
  bool has_values() const { return outputs_.rows() > heads_.outputs(); }
  std::span<const float> line(const Matrix& lines, Index index) const {
    return lines.row(index).first(rows_);
  }
  void resize(Index rows, Index outputs);
  HeadBatch batch_of(Index element);
  float draw(Index element, Index row, Random& random) const;
  void add_scores(ConstMatrixView raw, float* entropies);

  RowLayout layout_;
  Heads heads_;
  std::vector<Index> first_kept_;  // Of each head, and then their end.
  std::vector<float> log_deviations_;
  std::vector<float> deviations_;
  std::vector<float> at_log_deviations_;
  Index rows_ = 0;
  // These lie on their side, with a padded line for each column of the batch.
  Matrix outputs_;
  Matrix legal_;
  Matrix raw_;
  Matrix kept_;
  Matrix sums_;
  Matrix weights_;
  Matrix at_outputs_;

  Matrix gradient_;
};

}  // namespace tandem::detail
