#pragma once

#include <nlohmann/json.hpp>

#include "support/testing.hpp"

namespace tandem::test {

using Json = nlohmann::json;

inline Json reference(const std::string& name) {
  return Json::parse(
      contents(std::filesystem::path(TANDEM_ROOT) / "tests/data" / (name + ".json")));
}

/// A number or nested lists of them, with their shape.
inline ArrayData array_of(const Json& value) {
  if (!value.is_array()) return {{}, {value.get<float>()}};
  ArrayData all;
  for (const Json& part : value) {
    const ArrayData inner = array_of(part);
    all.shape = inner.shape;
    all.values.insert(all.values.end(), inner.values.begin(), inner.values.end());
  }
  all.shape.insert(all.shape.begin(), static_cast<Index>(value.size()));
  return all;
}

inline std::vector<float> numbers(const Json& value) { return array_of(value).values; }

inline Matrix matrix_of(const Json& value) {
  const ArrayData data = array_of(value);
  return matrix(data.shape.front(), std::ssize(data.values) / data.shape.front(), data.values);
}

}  // namespace tandem::test
