#pragma once

// A *bad* episode is one in which the environment gives a value that is not finite.

#include <cstdint>
#include <optional>
#include <string>

#include "tandem/env/batch.hpp"

namespace tandem::detail {

/// All that it takes to play an episode again, up to a fault.
struct EpisodePlace {
  /// "training" or "evaluation".
  std::string_view phase;
  Index copy;
  std::uint64_t seed;
  /// Counted from 1. The reset is step 0.
  std::int64_t step;
};

/// For the end of a message: "at step 3 of an episode of training, ...".
std::string describe_place(const EpisodePlace& place);

/// Looks at what row `row` of a batch has just given. If any of it is not finite, returns a message
/// that names the value and the place. Any other fault, such as an empty mask, is refused with the
/// same.
std::optional<std::string> find_bad_value(const EnvironmentSpec& spec, const StepBuffers& out,
                                          Index row, const EpisodePlace& place);

/// Refuses the bad episode of that message, if with it there are over `most`.
void require_bad_episodes(std::int64_t count, std::int64_t most, const std::string& message);

}  // namespace tandem::detail
