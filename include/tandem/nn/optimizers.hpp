#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "tandem/core/detail/part.hpp"
#include "tandem/core/fields.hpp"

namespace tandem {

/// What an optimizer works on: one network's weights as a flat array, in no particular order.
struct OptimizerStep {
  std::span<float> weights{};
  /// Finite, and already clipped.
  std::span<const float> gradients{};
  /// `state_size()` arrays as long as the weights, one after another. They start at 0.
  std::span<float> state{};
  double learning_rate = 0;
  /// 1 on the first update.
  std::int64_t count = 1;
};

/// An update rule. Its state lives in the step, so one rule serves any number of networks on either
/// backend. On a GPU the stock rules run there; any other has its arrays copied to the host and
/// back. To be named in configs it may also have `static constexpr std::string_view name` and `void
/// fields(Fields&)`.
template <class T>
concept Optimizer = requires(const T& rule, const OptimizerStep& step) {
  { rule.state_size() } -> std::convertible_to<int>;
  rule.update(step);
} && std::copy_constructible<T>;  // Last, or asking it of a wrapper of AnyOptimizer would recurse.

// The stock rules follow LibTorch's, defaults included.

/// Gradient descent, with any momentum.
struct Sgd {
  static constexpr std::string_view name = "sgd";
  double momentum = 0;
  double weight_decay = 0;

  int state_size() const { return momentum > 0 ? 1 : 0; }
  void update(const OptimizerStep& step) const;
  void fields(Fields& table);
};

/// Divides the gradient by its running root mean square.
struct RmsProp {
  static constexpr std::string_view name = "rmsprop";
  double alpha = 0.99;
  double epsilon = 1e-8;
  double momentum = 0;
  double weight_decay = 0;

  int state_size() const { return momentum > 0 ? 2 : 1; }
  void update(const OptimizerStep& step) const;
  void fields(Fields& table);
};

/// Adam (Kingma and Ba, 2015).
struct Adam {
  static constexpr std::string_view name = "adam";
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// Added to the gradient.
  double weight_decay = 0;

  static int state_size() { return 2; }
  void update(const OptimizerStep& step) const;
  void fields(Fields& table);
};

/// Adam with decoupled weight decay (Loshchilov and Hutter, 2019).
struct AdamW {
  static constexpr std::string_view name = "adamw";
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// Applied to the weights, apart from the gradient.
  double weight_decay = 0.01;

  static int state_size() { return 2; }
  void update(const OptimizerStep& step) const;
  void fields(Fields& table);
};

namespace detail {

struct OptimizerInterface {
  virtual ~OptimizerInterface() = default;
  virtual int state_size() const = 0;
  virtual void update(const OptimizerStep& step) const = 0;
};

template <class T>
struct OptimizerAdapter final : OptimizerInterface {
  explicit OptimizerAdapter(T rule) : value(std::move(rule)) {}
  int state_size() const override { return static_cast<int>(value.state_size()); }
  void update(const OptimizerStep& step) const override { value.update(step); }
  T value;
};

}  // namespace detail

/// Holds any `Optimizer`.
class AnyOptimizer
    : public detail::Part<AnyOptimizer, detail::OptimizerInterface, detail::OptimizerAdapter> {
 public:
  static constexpr std::string_view kind = "optimizer";

  AnyOptimizer() : AnyOptimizer(Adam{}) {}
  template <class T>
    requires(!std::same_as<T, AnyOptimizer> && Optimizer<T>)
  AnyOptimizer(T rule) : Part(std::in_place, std::move(rule)) {}

  int state_size() const { return held().state_size(); }
  void update(const OptimizerStep& step) const { held().update(step); }
};

namespace detail {

/// Only these are known to be safe on several threads at once.
bool is_stock(const AnyOptimizer& optimizer);
/// Which rules' state it can go on from, whatever it is registered as. All of the user's are
/// "custom".
std::string family_of(const AnyOptimizer& optimizer);

}  // namespace detail

}  // namespace tandem
