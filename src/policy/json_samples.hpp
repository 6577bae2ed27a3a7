#pragma once

#include <vector>

#include "io/json.hpp"
#include "tandem/core/metrics.hpp"
#include "tandem/policy/policy.hpp"

namespace tandem::detail {

/// An observation and its mask, in flat form.
struct MaskedObservation {
  std::vector<double> observation{};
  std::vector<double> mask{};
};

/// A field is a number, or a list that is flat or nested as its shape. Named fields are an object.
/// A masked spec takes {"observation": ..., "mask": ...}.
MaskedObservation read_observation(const EnvironmentSpec& spec, const Json& input);
Json write_action(const Action& action);
Json write_numbers(const Metrics& numbers);

struct AnswerOptions {
  Sampling sampling{.temperature = 0};
  /// Whether each line also has the probabilities and the value.
  bool details = false;
};

/// Acts on each line of `input` as it comes, as `tandem act` does. A bad line is refused by number.
void answer_lines(const Policy& policy, std::streambuf& input,
                  const std::function<void(std::string_view)>& answer,
                  const AnswerOptions& options = {});

}  // namespace tandem::detail
