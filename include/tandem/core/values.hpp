#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <ranges>
#include <span>

#include "tandem/core/detail/containers.hpp"

namespace tandem {
namespace detail {
class KeptValues;
}

/// A parameter type that takes numbers as the caller has them, of any arithmetic type: a scalar, a
/// braced list, a random-access range, an Eigen vector, matrix or expression, a range of any of
/// those, or with the torch backend's header a tensor. They are read row by row, whatever their
/// order in memory. It refers to its source, so never store one.
class Values {
 public:
  Values() = default;

  template <detail::Number Scalar>
  Values(Scalar scalar) : extents_{1}, scalar_(static_cast<float>(scalar)) {}

  Values(std::initializer_list<detail::AnyNumber> list)
      : source_(std::data(list)),
        extents_{std::ssize(list)},
        copy_([](const void* source, Index first, std::span<float> out) {
          for (float& value : out)
            value = static_cast<const detail::AnyNumber*>(source)[first++].value;
        }) {}

  template <detail::NumberRange Range>
  Values(const Range& range) : extents_{std::ranges::ssize(range)} {
    if constexpr (requires {
                    { range.space() } -> std::same_as<const Space&>;
                  })
      extents_.space = &range.space();
    if constexpr (std::ranges::contiguous_range<const Range>) {
      source_ = std::ranges::data(range);
      if constexpr (std::is_same_v<std::ranges::range_value_t<const Range>, float>) return;
      copy_ = [](const void* source, Index first, std::span<float> out) {
        convert(static_cast<const std::ranges::range_value_t<const Range>*>(source) + first, out);
      };
    } else {
      source_ = &range;
      copy_ = [](const void* source, Index first, std::span<float> out) {
        convert(std::ranges::begin(*static_cast<const Range*>(source)) + first, out);
      };
    }
  }

  template <detail::NumberGrid Grid>
  Values(const Grid& grid)
      : source_(&grid),
        extents_(detail::Extents::of(
            std::array{static_cast<Index>(grid.rows()), detail::columns_of(grid)})),
        copy_(&copy_grid<Grid>) {}

  template <detail::NestedRange Range>
  Values(const Range& range)
      : source_(&range), extents_(nested_extents(range)), copy_(&copy_nested<Range>) {}

  template <detail::ForeignArray Array>
  Values(const Array& array)
      : source_(&array),
        extents_(detail::Foreign<Array>::extents(array)),
        copy_([](const void* source, Index first, std::span<float> out) {
          detail::Foreign<Array>::read(*static_cast<const Array*>(source), first, out);
        }) {}

  Index size() const { return extents_.size; }

  /// Fills `out` with the values from position `first` on.
  void copy_to(std::span<float> out, Index first = 0) const {
    if (copy_ != nullptr) {
      copy_(source_, first, out);
    } else if (source_ != nullptr) {
      detail::copy_row({static_cast<const float*>(source_) + first, out.size()}, out.data());
    } else if (!out.empty()) {
      out[0] = scalar_;
    }
  }

 private:
  friend detail::KeptValues;
  friend const detail::Extents& extents_of(const Values& values) { return values.extents_; }

  template <class Iterator>
  static void convert(Iterator next, std::span<float> out) {
    for (float& value : out) value = static_cast<float>(*next++);
  }

  template <class Grid>
  static void copy_grid(const void* source, Index first, std::span<float> out) {
    const auto& grid = *static_cast<const Grid*>(source);
    const auto store = [&](auto value, Index i) { out[i] = static_cast<float>(value); };
    // Some expressions, such as products, cannot be read an element at a time.
    if constexpr (requires { grid.middleRows(0, 1).eval(); } && !requires { grid.data(); }) {
      if (out.empty()) return;
      const Index columns = detail::columns_of(grid);
      const Index top = first / columns;
      const auto rows =
          grid.middleRows(top, (first + std::ssize(out) - 1) / columns + 1 - top).eval();
      detail::walk_grid(rows, first % columns, std::ssize(out), store);
    } else {
      detail::walk_grid(grid, first, std::ssize(out), store);
    }
  }

  template <class Range>
  static detail::Extents nested_extents(const Range& range) {
    detail::Extents all{.first = std::ranges::ssize(range)};
    Index row_size = 0;
    for (const auto& element : range) {
      detail::Extents one = Values(element).extents_;
      // An element that is made as it is read does not outlive this turn.
      if (!std::is_lvalue_reference_v<std::ranges::range_reference_t<const Range>>)
        one.space = nullptr;
      if (all.first == 1) return one;
      if (one.space != nullptr) all.add_space(*one.space);
      all.rows = (std::max)(all.rows, one.rows);
      const Index last = one.flat() ? one.size : one.last;
      const bool like_the_rest = all.last == 0 || (all.last == last && row_size == one.size);
      all.last = like_the_rest && last > 0 ? last : detail::Extents::ragged;
      row_size = one.size;
      all.size += one.size;
    }
    if (all.last == 1) all.first = all.last = 0;
    return all;
  }

  template <class Range>
  static void copy_nested(const void* source, Index first, std::span<float> out) {
    for (const auto& element : *static_cast<const Range*>(source)) {
      if (out.empty()) return;
      const Values part(element);
      const Index count = (std::min)(part.size() - first, static_cast<Index>(out.size()));
      if (count > 0) {
        part.copy_to(out.first(count), first);
        out = out.subspan(count);
      }
      first = (std::max)(first - part.size(), Index{0});
    }
  }

  const void* source_ = nullptr;
  detail::Extents extents_;
  // Null for a scalar, or floats in a row.
  void (*copy_)(const void*, Index, std::span<float>) = nullptr;
  float scalar_ = 0;
};

}  // namespace tandem
