#pragma once

#include <span>
#include <vector>

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// The collective calls of data-parallel training, in which every rank has a copy of the learner.
/// All ranks make the same calls in the same order. A null pointer to it means a single process.
class Communicator {
 public:
  virtual ~Communicator() = default;
  virtual Index rank() const = 0;
  virtual Index size() const = 0;
  /// Replaces each value with its sum over all ranks.
  virtual void all_reduce(std::span<double> values) = 0;
  virtual void all_reduce(std::span<float> values) = 0;

  /// Every rank's value, in the order of the ranks.
  std::vector<double> all_gather(double own) {
    std::vector<double> all(size());
    all[rank()] = own;
    all_reduce(std::span(all));
    return all;
  }
};

/// Whether this is a rank other than 0. Only rank 0 keeps statistics that have been merged already,
/// so that the next all-reduce counts them once.
inline bool is_secondary(const Communicator* ranks) {
  return ranks != nullptr && ranks->rank() > 0;
}

}  // namespace tandem::detail
