#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/core/random.hpp"
#include "tandem/core/space.hpp"
#include "tandem/core/values.hpp"

namespace tandem {

/// One point of a space: an action, or an observation filled in by name. It owns its values and is
/// a range of floats in the space's flat form, so it converts to `std::span<const float>`.
/// Up to 32 values need no allocation.
class Sample {
 public:
  Sample() = default;
  /// All zeros.
  explicit Sample(Space space);
  Sample(Space space, const Values& flat);

  const Space& space() const { return space_; }
  std::size_t size() const { return static_cast<std::size_t>(space_.size()); }
  float* data() { return large_.empty() ? small_.data() : large_.data(); }
  const float* data() const { return large_.empty() ? small_.data() : large_.data(); }
  float* begin() { return data(); }
  float* end() { return data() + size(); }
  const float* begin() const { return data(); }
  const float* end() const { return data() + size(); }

  float operator[](Index element) const;
  /// The elements of a named field.
  std::span<const float> field(std::string_view name) const;
  /// The value of a discrete sample, or of a named field that is one integer or bool.
  int index(std::string_view name = {}) const;

  Sample& set(std::string_view name, const Values& values);

 private:
  Space space_;
  std::array<float, 32> small_{};
  std::vector<float> large_;
};

using Action = Sample;

}  // namespace tandem
