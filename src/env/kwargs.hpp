#pragma once

// An environment's parameters as they travel: the text of a JSON object.

#include <string>
#include <string_view>

#include "tandem/core/fields.hpp"
#include "tandem/env/curriculum.hpp"

namespace tandem::detail {

inline constexpr std::string_view no_kwargs = "{}";

/// Adds a member that may have any keys.
void add_kwargs(Fields& table, std::string& kwargs, std::string_view help,
                std::string_view name = "kwargs");
bool has_kwargs(std::string_view kwargs);
/// `base` with the values of `overrides`, at any depth.
std::string merged_kwargs(std::string_view base, std::string_view overrides);
/// A parameter of the curriculum to which the two give different values, if there is one.
std::optional<std::string> differing_parameter(const Curriculum& curriculum, std::string_view one,
                                               std::string_view other);

/// What evaluation's environment is made with, and what is set before each of its episodes.
struct EvaluationParameters {
  /// A number in `overrides` for a parameter of the curriculum becomes that parameter's rule, since
  /// a Python environment may have no keyword argument for it. Any other value replaces the rule.
  EvaluationParameters(Curriculum training, std::string_view overrides);

  std::string kwargs;
  Curriculum curriculum;
};

}  // namespace tandem::detail
