#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tandem/env/batch.hpp"

namespace tandem {

struct CheckOptions {
  std::int64_t episodes = 5;
  /// An episode longer than this is reported as never ending.
  std::int64_t episode_limit = 100'000;
  std::uint64_t seed = 0;
};

/// What a check found, in plain words.
struct CheckReport {
  /// Breaches of the contract.
  std::vector<std::string> errors{};
  /// What is allowed but usually a mistake.
  std::vector<std::string> warnings{};

  bool passed() const { return errors.empty(); }
};

namespace detail {
/// `make` gives a batch of one.
CheckReport check_batch(const BatchFactory& make, const CheckOptions& options);
}  // namespace detail

/// Plays random legal actions, each episode twice, and reports what is wrong with `environment`.
template <Environment E>
CheckReport check_environment(E& environment, const CheckOptions& options = {}) {
  return detail::check_batch(detail::batch_factory([&] { return &environment; }), options);
}

}  // namespace tandem
