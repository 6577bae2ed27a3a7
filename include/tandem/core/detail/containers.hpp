#pragma once

// The kinds of container that numbers cross the boundary in. They are known by what they can do, so
// the library names no Eigen type, and the host's Eigen version and vector flags cannot matter.

#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>

#include "tandem/core/matrix.hpp"

namespace tandem {
class Space;
}

namespace tandem::detail {

/// How many numbers there are and, where they have two axes or more, the first and the last extent.
/// An axis of extent 1 does not count.
struct Extents {
  static constexpr Index ragged = -1;
  /// How the spaces of several `Sample`s compare.
  enum class Rows : std::uint8_t { alike, some_unnamed, named_differently };

  Index size = 0;
  Index first = 0;
  Index last = 0;
  /// Where the numbers come as a `Sample`, or as several: its space, or the first with names.
  const Space* space = nullptr;
  Rows rows = Rows::alike;

  bool flat() const { return first == 0; }
  /// Takes account of one more `Sample`.
  void add_space(const Space& next);

  static Extents of(std::span<const Index> shape) {
    Extents found{.size = 1};
    int axes = 0;
    for (const Index extent : shape) {
      found.size *= extent;
      if (extent == 1) continue;
      (axes++ == 0 ? found.first : found.last) = extent;
    }
    return axes < 2 ? Extents{found.size} : found;
  }
};

template <class T>
concept Number = std::is_arithmetic_v<std::remove_cvref_t<T>>;

/// Eigen's vectors, matrices, blocks and expressions, Tandem's own matrices, and their like.
template <class T>
concept NumberGrid = (
    requires(const T& grid) { grid.cols(); } || requires(const T& grid) { grid.columns(); }) &&
    requires(const T& grid) {
      { grid(grid.rows(), grid.rows()) } -> Number;
    };

/// An element of a braced list, whose types may differ.
struct AnyNumber {
  template <std::convertible_to<double> T>
    requires(!NumberGrid<T>)
  AnyNumber(const T& number) : value(static_cast<float>(static_cast<double>(number))) {}

  float value;
};

template <class T>
concept PlainRange = !NumberGrid<T> && std::ranges::random_access_range<const T> &&
                     std::ranges::sized_range<const T>;

template <class T>
concept NumberRange = PlainRange<T> && Number<std::ranges::range_value_t<const T>>;

/// Specialised, with `extents`, `read` and `write`, for a type whose header the library avoids.
template <class T>
struct Foreign {};

template <class T>
concept ForeignArray = requires { &Foreign<T>::extents; };

template <class T>
constexpr bool holds_numbers() {
  if constexpr (PlainRange<T>) {
    using Element = std::ranges::range_value_t<const T>;
    // A path is a range of paths.
    if constexpr (!std::is_same_v<Element, T>) return Number<Element> || holds_numbers<Element>();
  }
  return NumberGrid<T> || ForeignArray<T>;
}

/// Such as a vector of arrays, or of Eigen vectors.
template <class T>
concept NestedRange = PlainRange<T> && !NumberRange<T> && holds_numbers<T>();

template <NumberGrid T>
Index columns_of(const T& grid) {
  if constexpr (requires { grid.cols(); }) {
    return static_cast<Index>(grid.cols());
  } else {
    return static_cast<Index>(grid.columns());
  }
}

/// Calls `body(element, position)` on `count` elements from position `first` on, row by row.
template <class Grid, class Body>
void walk_grid(Grid& grid, Index first, Index count, const Body& body) {
  if (count == 0) return;
  const Index columns = columns_of(grid);
  Index row = first / columns;
  Index column = first % columns;
  for (Index i = 0; i < count; ++i) {
    body(grid(row, column), i);
    if (++column < columns) continue;
    column = 0;
    ++row;
  }
}

}  // namespace tandem::detail
