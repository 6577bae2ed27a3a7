#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/core/random.hpp"
#include "tandem/core/space.hpp"
#include "tandem/core/values.hpp"

namespace tandem {
namespace detail {

/// Refuses numbers that are not as many as the space's flat form, that lie the wrong way round
/// for a space of several axes, or that are a sample with other named fields.
void inspect_extents(std::string_view what, const Space& space, const Extents& given);
inline void require_extents(std::string_view what, const Space& space, const Extents& given) {
  if (given.size != space.size() || !given.flat() || given.space != nullptr)
    inspect_extents(what, space, given);
}

/// Whether `given` is a sample of the fields of `space`, but in another order.
bool only_order_differs(const Space& space, const Extents& given);
/// `require_extents`, except that it accepts such a sample and returns the sample's space.
inline const Space* other_order(std::string_view what, const Space& space, const Extents& given) {
  if (given.space != nullptr && only_order_differs(space, given)) return given.space;
  require_extents(what, space, given);
  return nullptr;
}
/// Writes the flat form of `space`, from values that are laid out as `order` from `first` on.
void copy_by_name(const Space& order, const Values& values, const Space& space,
                  std::span<float> out, Index first = 0);

}  // namespace detail

/// One point of a space: an action, or an observation filled in by name. It owns its values and is
/// a range of floats in the space's flat form, so it converts to `std::span<const float>`.
/// Up to 32 values need no allocation. Where named fields are due, they are matched by name, and a
/// sample with other names is refused.
class Sample {
 public:
  Sample() = default;
  /// All zeros, which a field keeps until it is set.
  explicit Sample(Space space) : space_(std::move(space)) {
    if (size() > small_.size()) large_.resize(size());
  }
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
  int index(std::string_view name = {}) const {
    const bool plain = name.empty() && size() == 1 && !space_.named() &&
                       space_.fields().front().kind != Kind::real;
    return plain ? static_cast<int>(small_[0]) : find_index(name);
  }

  Sample& set(std::string_view name, const Values& values);

  /// Writes the values, row by row, into a number, a range, an Eigen vector or matrix, or a tensor,
  /// which must have the right size already.
  template <class Out>
  void copy_to(Out&& out) const {
    using Plain = std::remove_cvref_t<Out>;
    detail::require_extents("the destination", space_, extents_of(Values(out)));
    const auto store = [&](auto&& place, Index i) {
      if constexpr (detail::Number<decltype(place)>) {
        place = static_cast<std::remove_cvref_t<decltype(place)>>(data()[i]);
      } else {
        place = data()[i] != 0;  // A std::vector<bool>.
      }
    };
    if constexpr (detail::Number<Plain>) {
      store(out, 0);
    } else if constexpr (detail::ForeignArray<Plain>) {
      detail::Foreign<Plain>::write(out, *this);
    } else if constexpr (detail::NumberGrid<Plain>) {
      detail::walk_grid(out, 0, space_.size(), store);
    } else {
      static_assert(detail::NumberRange<Plain>,
                    "copy_to needs a flat range of numbers, a matrix or a tensor");
      for (Index i = 0; i < space_.size(); ++i) store(std::ranges::begin(out)[i], i);
    }
  }

 private:
  int find_index(std::string_view name) const;

  Space space_;
  std::array<float, 32> small_{};
  std::vector<float> large_;
};

/// A point of the action space.
using Action = Sample;

}  // namespace tandem
