#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tandem/env/detail/source.hpp"

namespace tandem {

struct CheckOptions {
  std::int64_t episodes = 5;
  /// An episode longer than this is reported as never ending.
  std::int64_t episode_limit = 100'000;
  std::int64_t seed = 0;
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
/// What `open` throws is reported too.
CheckReport check_source(const std::function<EnvironmentSource()>& open,
                         const CheckOptions& options);
}  // namespace detail

/// Plays random legal actions, each episode twice, and reports what is wrong with an `Environment`,
/// with one that an `EnvironmentFactory` makes, or with an `EnvironmentBatch` of one copy. In a
/// game it also plays each script.
template <class Source>
CheckReport check_environment(Source&& source, const CheckOptions& options = {}) {
  return detail::check_source([&] { return detail::source_of(source); }, options);
}

}  // namespace tandem
