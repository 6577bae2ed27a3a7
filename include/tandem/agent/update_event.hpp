#pragma once

#include <cstdint>

#include "tandem/core/metrics.hpp"

namespace tandem {

/// The learning that was due is done.
struct UpdateEvent {
  std::int64_t steps = 0;
  std::int64_t updates = 0;
  const Metrics& metrics;
};

}  // namespace tandem
