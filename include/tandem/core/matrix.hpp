#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <vector>

#include "tandem/platform/detail/compiler.hpp"

namespace tandem {

using Index = std::int64_t;
using Shape = std::vector<Index>;

/// The number of elements of a shape; 1 for a scalar's empty one.
inline Index element_count(const Shape& shape) {
  Index count = 1;
  for (const Index extent : shape) count *= extent;
  return count;
}

/// Rows of numbers in someone else's memory, `stride` elements apart.
template <class T>
class BasicMatrixView {
 public:
  BasicMatrixView() = default;
  BasicMatrixView(T* data, Index rows, Index columns)
      : BasicMatrixView(data, rows, columns, columns) {}
  BasicMatrixView(T* data, Index rows, Index columns, Index stride)
      : data_(data), rows_(rows), columns_(columns), stride_(stride) {}
  template <class U>
    requires std::same_as<const U, T>
  BasicMatrixView(const BasicMatrixView<U>& other)
      : BasicMatrixView(other.data(), other.rows(), other.columns(), other.stride()) {}

  T* data() const { return data_; }
  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index stride() const { return stride_; }

  T& operator()(Index row, Index column) const { return data_[row * stride_ + column]; }
  std::span<T> row(Index index) const {
    return {data_ + index * stride_, static_cast<std::size_t>(columns_)};
  }
  BasicMatrixView row_range(Index first, Index count) const {
    return {data_ + first * stride_, count, columns_, stride_};
  }
  BasicMatrixView column_range(Index first, Index count) const {
    return {data_ + first, rows_, count, stride_};
  }

 private:
  T* data_ = nullptr;
  Index rows_ = 0;
  Index columns_ = 0;
  Index stride_ = 0;
};

using MatrixView = BasicMatrixView<float>;
using ConstMatrixView = BasicMatrixView<const float>;

namespace detail {

/// Starts every block on a cache line, whatever vector flags the host is built with.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), alignment));
  }
  void deallocate(T* block, std::size_t /*count*/) { ::operator delete(block, alignment); }
  bool operator==(const AlignedAllocator&) const = default;
};

using AlignedFloats = std::vector<float, AlignedAllocator<float>>;

/// Covers a row of up to twice `Count` with two moves, which may overlap.
template <std::size_t Count>
void copy_ends(std::span<const float> from, float* to) {
  float first[Count];
  float last[Count];
  std::memcpy(first, from.data(), sizeof(first));
  std::memcpy(last, from.data() + from.size() - Count, sizeof(last));
  std::memcpy(to, first, sizeof(first));
  std::memcpy(to + from.size() - Count, last, sizeof(last));
}

/// Copies bits, so that rows with bytes packed into them survive. Short rows skip the library call.
TANDEM_DETAIL_ALWAYS_INLINE void copy_row(std::span<const float> from, float* to) {
  const std::size_t size = from.size();
  if (size == 0) return;
  if (size > 8) {
    std::memmove(to, from.data(), from.size_bytes());
  } else if (size >= 4) {
    copy_ends<4>(from, to);
  } else if (size >= 2) {
    copy_ends<2>(from, to);
  } else {
    std::memcpy(to, from.data(), sizeof(float));
  }
}

/// By their bits, so that a host's fast-math cannot assume the answer.
inline bool all_finite(std::span<const float> values) {
  constexpr std::uint32_t exponent = 0x7F800000;
  std::uint32_t greatest = 0;
  for (const float value : values)
    greatest = (std::max)(greatest, std::bit_cast<std::uint32_t>(value) & exponent);
  return greatest != exponent;
}

inline void copy_rows(ConstMatrixView from, MatrixView to) {
  if (from.stride() == from.columns() && to.stride() == from.columns()) {
    std::copy_n(from.data(), from.rows() * from.columns(), to.data());
    return;
  }
  for (Index row = 0; row < from.rows(); ++row) copy_row(from.row(row), to.row(row).data());
}

}  // namespace detail

/// An owning row-major matrix that never gives memory back, so that reusing it does not allocate.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns) { resize(rows, columns); }
  explicit Matrix(ConstMatrixView source) { assign(source); }

  /// Keeps the existing rows when the number of columns stays the same.
  void resize(Index rows, Index columns) {
    if (rows * columns > std::ssize(values_)) [[unlikely]]
      grow(rows * columns);
    rows_ = rows;
    columns_ = columns;
  }
  void assign(ConstMatrixView source) {
    resize(source.rows(), source.columns());
    detail::copy_rows(source, view());
  }
  void append(ConstMatrixView source) {
    resize(rows_ + source.rows(), source.columns());
    detail::copy_rows(source, view().row_range(rows_ - source.rows(), source.rows()));
  }
  void fill(float value) { std::fill_n(values_.data(), rows_ * columns_, value); }

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  float& operator()(Index row, Index column) { return view()(row, column); }
  float operator()(Index row, Index column) const { return view()(row, column); }
  std::span<float> row(Index index) { return view().row(index); }
  std::span<const float> row(Index index) const { return view().row(index); }
  std::span<float> flat() { return std::span(values_).first(rows_ * columns_); }
  std::span<const float> flat() const { return std::span(values_).first(rows_ * columns_); }

  MatrixView view() { return {values_.data(), rows_, columns_}; }
  ConstMatrixView view() const { return {values_.data(), rows_, columns_}; }
  operator MatrixView() { return view(); }
  operator ConstMatrixView() const { return view(); }

 private:
  TANDEM_DETAIL_NEVER_INLINE void grow(Index size) { values_.resize(size); }

  detail::AlignedFloats values_;
  Index rows_ = 0;
  Index columns_ = 0;
};

namespace detail {

inline ConstMatrixView as_row(std::span<const float> values) {
  return {values.data(), 1, std::ssize(values)};
}
inline ConstMatrixView as_column(std::span<const float> values) {
  return {values.data(), std::ssize(values), 1};
}

inline void gather_rows(ConstMatrixView from, std::span<const Index> rows, Matrix& to) {
  to.resize(std::ssize(rows), from.columns());
  for (Index i = 0; i < to.rows(); ++i) copy_row(from.row(rows[i]), to.row(i).data());
}

}  // namespace detail
}  // namespace tandem
