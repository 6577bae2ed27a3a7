#include "tandem/nn/parameter.hpp"

#include <algorithm>
#include <cmath>

namespace tandem::detail {

std::vector<float> reversed_axes(const std::vector<float>& values, Index first, Index middle) {
  const Index last = std::ssize(values) / (first * middle);
  std::vector<float> out(values.size());
  auto next = values.begin();
  for (Index i = 0; i < first; ++i) {
    for (Index j = 0; j < middle; ++j) {
      for (Index k = 0; k < last; ++k) out[(k * middle + j) * first + i] = *next++;
    }
  }
  return out;
}

void require_fit(const std::string& name, const Shape& shape, const ArrayData& data) {
  if (data.shape != shape) refuse("'", name, "' has the shape ", shape, ", not ", data.shape);
  if (std::ssize(data.values) != element_count(shape)) {
    refuse("'", name, "' has ", element_count(shape), " values, not ", data.values.size());
  }
  for (const float value : data.values) {
    if (!std::isfinite(value)) refuse("'", name, "' cannot hold the value ", value);
  }
}

void require_all(const std::vector<std::pair<std::string, Shape>>& wanted, const Weights& weights) {
  std::vector<std::string> names;
  for (const auto& [name, shape] : wanted) {
    const auto found = weights.find(name);
    if (found == weights.end())
      refuse("the weights have no '", name, "'; they have: ", keys_of(weights));
    require_fit(name, shape, found->second);
    names.push_back(name);
  }
  for (const auto& entry : weights) {
    if (std::ranges::find(names, entry.first) == names.end() && !is_batch_counter(entry.first))
      refuse(unknown_name("parameter", entry.first, names));
  }
}

}  // namespace tandem::detail
