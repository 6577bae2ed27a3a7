#pragma once

// Observations, masks and actions as JSON, for `tandem act` and for demonstrations.

#include <span>
#include <string>
#include <vector>

#include "io/json.hpp"
#include "tandem/core/space.hpp"

namespace tandem::detail {

/// In flat form. A field is a number, or a list that is flat or nested as its shape. Named fields
/// are an object, and those in `optional` may be missing. Messages call the whole `what`.
std::vector<double> read_sample(const Space& space, const Json& input, const std::string& what,
                                std::span<const std::string> optional = {});
/// A mask is flat, a list for each element, or an object by field.
std::vector<double> read_mask(const Space& action, const Json& input);
/// Refuses anything but an object with those keys, in any letter case.
void require_keys(const Json& value, const std::string& what, const std::vector<std::string>& keys,
                  std::span<const std::string> optional = {});

Json write_values(Kind kind, const Shape& shape, const float* first);
Json write_sample(const Space& space, std::span<const float> flat);

}  // namespace tandem::detail
