#pragma once

#include <cmath>

#include "tandem/core/metrics.hpp"

namespace tandem::detail {

/// Each reported number's mean over the episodes that have a finite value for it.
class InfoMeans {
 public:
  void add(const Metrics& episode) {
    for (const auto& [name, value] : episode) {
      if (!std::isfinite(value)) continue;
      sums_.set(name, sums_.find(name).value_or(0) + value);
      counts_.set(name, counts_.find(name).value_or(0) + 1);
    }
  }

  Metrics means() const {
    Metrics all;
    for (const auto& [name, sum] : sums_) all.set(name, sum / counts_.find(name).value_or(1));
    return all;
  }

 private:
  Metrics sums_;
  Metrics counts_;
};

}  // namespace tandem::detail
