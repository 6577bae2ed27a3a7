#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <span>

#include "tandem/core/matrix.hpp"
#include "tandem/math/instruction_set.hpp"

namespace tandem {

class AnyOptimizer;

namespace detail {
struct Kernels;
}

/// A handle to flat numbers on a backend's device. Copies of a handle share the numbers.
/// Every other array or span that a call takes has the same size, unless it says otherwise.
template <class A>
concept Array =
    std::copyable<A> && requires(const A& array, std::span<float> out, std::span<const float> in,
                                 const AnyOptimizer& optimizer, double number, Index count) {
      { array.size() } -> std::same_as<Index>;
      // A new array of `count` zeros on the same device.
      { array.zeros(count) } -> std::same_as<A>;
      array.read(out);
      array.write(in);
      // this = (1 - number) * this + number * other, and an exact copy when number is 1.
      array.blend(array, number);
      array.scale(number);
      // Limits every element to within `number` of 0.
      array.clamp(number);
      { array.squared_norm() } -> std::same_as<double>;
      // The `count`-th update from gradients, state (`state_size` times as long) and a learning
      // rate.
      array.descend(optimizer, array, array, number, count);
    };

/// An `Array` in ordinary memory. It serves the dense backend, and parameters that stand alone.
class HostArray {
 public:
  explicit HostArray(Index size = 0, InstructionSet set = InstructionSet::automatic);

  Index size() const { return size_; }
  std::span<float> span() const { return {data_.get(), static_cast<std::size_t>(size_)}; }
  /// A handle to part of the same numbers.
  HostArray slice(Index first, Index count) const;

  HostArray zeros(Index count) const;
  void read(std::span<float> out) const;
  void write(std::span<const float> in) const;
  void blend(const HostArray& other, double weight) const;
  void scale(double factor) const;
  void clamp(double limit) const;
  double squared_norm() const;
  void descend(const AnyOptimizer& optimizer, const HostArray& gradients, const HostArray& state,
               double learning_rate, std::int64_t count) const;

 private:
  std::shared_ptr<float> data_;
  Index size_;
  const detail::Kernels* kernels_;
};

namespace detail {

/// What stepping a weight costs, in multiply-adds, for `parallel_for`.
inline constexpr Index work_of_a_step = 48;

}  // namespace detail
}  // namespace tandem
