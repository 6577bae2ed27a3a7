#pragma once

// An environment's parameters as they travel: the text of a JSON object.

#include <string>
#include <string_view>

#include "tandem/core/fields.hpp"
#include "tandem/env/curriculum.hpp"

namespace tandem::detail {

inline constexpr std::string_view no_kwargs = "{}";

/// Adds a member that may have any keys.
void add_kwargs(Fields& table, std::string& kwargs, std::string_view help);
bool has_kwargs(std::string_view kwargs);
/// `base` with the values of `overrides`, at any depth.
std::string merged_kwargs(std::string_view base, std::string_view overrides);
/// Without the parameters to which `kwargs` gives a value.
Curriculum without_fixed(Curriculum curriculum, std::string_view kwargs);

}  // namespace tandem::detail
