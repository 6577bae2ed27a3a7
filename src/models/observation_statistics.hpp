#pragma once

#include <vector>

#include "tandem/models/detail/normalizer.hpp"
#include "tandem/models/detail/policy_spec.hpp"

namespace tandem::detail {

/// The statistics behind a `Standardizer`. They reach it only on `publish`, so that a rollout is
/// learned from with the very values that it was collected with.
///
/// The entities of a list share their statistics, and are scaled but not shifted. So their order
/// still makes no difference, and a row of zeros stays one.
class ObservationStatistics {
 public:
  explicit ObservationStatistics(const PolicySpec& policy);

  void add(const RowLayout& layout, const Standardizer& covered, ConstMatrixView rows);
  void publish(Standardizer& to, Communicator* ranks = nullptr);
  void forget() { moments_.clear(); }
  /// Goes on from a standardizer, as if that had come from `count` observations. The `new_fields`
  /// start afresh.
  void assume(const Standardizer& given, std::span<const std::string> new_fields, double count);
  static constexpr double many = 1e5;
  static constexpr double for_good = 1e15;
  void persist(Archive& archive, const Standardizer& covered);

 private:
  /// A real field's place among the covered elements. A list has its moments at its first entity's.
  struct Part {
    Index first;
    Index size;
    /// 0 unless it is a list.
    Index features;
  };

  std::vector<Part> parts_;
  std::vector<std::string> names_;  // Of the parts.
  std::vector<Moments> moments_;
  /// While adding to a part: the deviations from its first values, their squares, and those values.
  std::vector<double> sums_;
};

/// The same as `Standardizer::apply`, on the training kernels.
void standardize_rows(const Standardizer& by, const RowLayout& layout, MatrixView rows);

}  // namespace tandem::detail
