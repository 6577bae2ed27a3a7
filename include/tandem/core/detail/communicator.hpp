#pragma once

#include <span>

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// Copies of one learner, as one of them sees them. All make the same calls in the same order, and
/// get the same sums. Wherever there is a pointer to them, null means that the learner is alone.
class Communicator {
 public:
  virtual ~Communicator() = default;
  virtual Index rank() const = 0;
  virtual Index size() const = 0;
  virtual void sum(std::span<double> values) = 0;
  virtual void sum(std::span<float> values) = 0;

  /// What each has given, by rank.
  std::vector<double> each(double own) {
    std::vector<double> all(size());
    all[rank()] = own;
    sum(std::span(all));
    return all;
  }
};

/// What all have in common is kept by rank 0 alone, so that pooling counts it once.
inline bool follows(const Communicator* peers) { return peers != nullptr && peers->rank() > 0; }

}  // namespace tandem::detail
