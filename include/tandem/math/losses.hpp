#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "tandem/core/detail/part.hpp"
#include "tandem/core/fields.hpp"
#include "tandem/math/detail/quantiles.hpp"

namespace tandem {

/// One sample's loss, and its derivative at the prediction.
struct LossTerm {
  float value = 0;
  float gradient = 0;
};

/// A regression loss: a function of prediction minus target. To be named in configs it may also
/// have `static constexpr std::string_view name` and `void fields(Fields&)`.
template <class T>
concept Loss = requires(const T& loss, float error) {
  { loss(error) } -> std::same_as<LossTerm>;
} && std::copy_constructible<T>;  // Last, or asking it of a wrapper of AnyLoss would recurse.

/// error^2, with no factor of a half.
struct SquaredError {
  static constexpr std::string_view name = "squared";
  LossTerm operator()(float error) const { return {error * error, 2 * error}; }
};

/// error^2 / 2 up to the threshold, and linear beyond it.
struct Huber {
  static constexpr std::string_view name = "huber";
  double threshold = 1;

  LossTerm operator()(float error) const {
    const auto limit = static_cast<float>(threshold);
    const float derivative = std::clamp(error, -limit, limit);
    return {derivative * (error - derivative / 2), derivative};
  }
  void fields(Fields& table) {
    table.add("threshold", threshold, "The error at which the loss turns linear.", Range::above(0));
  }
};

/// A critic that learns quantiles of the return. It weighs its loss as quantile regression does,
/// so `Huber` gives the loss of QR-DQN and TQC, and `SquaredError` gives expectiles.
struct QuantileOptions {
  static constexpr std::string_view shorthand = "count";
  std::int64_t count = 25;
  std::optional<std::int64_t> dropped{};

  void fields(Fields& table) {
    table.add("count", count, "The quantiles of each critic.", Range::between(2, 1000));
    table.add("dropped", dropped,
              "A target leaves out this many of the greatest for each critic, against "
              "overestimation. Unset: 0 with one critic, and otherwise 2 in 25 but at least 1.",
              Range::at_least(0));
    if (dropped >= count) table.refuse("drops all its quantiles; 'dropped' must be below 'count'");
  }
};

class AnyLoss;

namespace detail {

/// For each of that many critics.
inline std::int64_t dropped_of(const QuantileOptions& options, std::int64_t critics) {
  return options.dropped.value_or(critics > 1 ? (std::max<std::int64_t>)(options.count * 2 / 25, 1)
                                              : 0);
}

struct LossInterface {
  virtual ~LossInterface() = default;
  virtual LossTerm at(float error) const = 0;
  virtual double weighted(std::span<float> errors, std::span<const float> weights,
                          float scale) const = 0;
  virtual double of_quantiles(std::span<float> quantiles, std::span<const float> targets,
                              float scale) const = 0;
};

template <class T>
struct LossAdapter final : LossInterface {
  explicit LossAdapter(T loss) : value(std::move(loss)) {}
  LossTerm at(float error) const override { return value(error); }

  double weighted(std::span<float> errors, std::span<const float> weights,
                  float scale) const override {
    double total = 0;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      // A bounded derivative would hide an overflow, so that is passed on for the optimizer to
      // refuse.
      const LossTerm term =
          std::isfinite(errors[i]) ? value(errors[i]) : LossTerm{errors[i], errors[i]};
      const float share = weights.empty() ? scale : scale * weights[i];
      errors[i] = share * term.gradient;
      total += share * term.value;
    }
    return total;
  }
  double of_quantiles(std::span<float> quantiles, std::span<const float> targets,
                      float scale) const override {
    return quantile_regression(value, quantiles, targets, scale);
  }
  T value;
};

/// The sum of scale * weight * loss, with each error replaced by the gradient of that. No weights
/// mean 1.
inline double weighted_loss(const AnyLoss& loss, std::span<float> errors,
                            std::span<const float> weights, double scale);

}  // namespace detail

/// Holds any `Loss`.
class AnyLoss : public detail::Part<AnyLoss, detail::LossInterface, detail::LossAdapter> {
 public:
  static constexpr std::string_view kind = "loss";

  template <class T>
    requires(!std::same_as<T, AnyLoss> && Loss<T>)
  AnyLoss(T loss) : Part(std::in_place, std::move(loss)) {}

  LossTerm operator()(float error) const { return held().at(error); }

 private:
  friend double detail::weighted_loss(const AnyLoss&, std::span<float>, std::span<const float>,
                                      double);
  /// As `quantile_regression`.
  friend double quantile_loss(const AnyLoss& loss, std::span<float> quantiles,
                              std::span<const float> targets, double scale) {
    return loss.rule().of_quantiles(quantiles, targets, static_cast<float>(scale));
  }
  const detail::LossInterface& rule() const { return held(); }
};

inline double detail::weighted_loss(const AnyLoss& loss, std::span<float> errors,
                                    std::span<const float> weights, double scale) {
  return loss.rule().weighted(errors, weights, static_cast<float>(scale));
}

namespace detail {

/// Only these are known to be safe on several threads at once.
inline bool is_stock(const AnyLoss& loss) {
  return loss.get_if<SquaredError>() != nullptr || loss.get_if<Huber>() != nullptr;
}

}  // namespace detail

/// PPO's -min(ratio * advantage, clip(ratio) * advantage). The derivative is at the log of the
/// ratio.
inline LossTerm clipped_surrogate(float ratio, float advantage, float clip_range) {
  const float plain = ratio * advantage;
  const float clipped = std::clamp(ratio, 1 - clip_range, 1 + clip_range) * advantage;
  return clipped < plain ? LossTerm{-clipped, 0} : LossTerm{-plain, -plain};
}

/// The squared error of a value that may move only `clip_range` from `old_value`.
inline LossTerm clipped_squared_error(float value, float old_value, float target,
                                      float clip_range) {
  const float moved = value - old_value;
  if (std::abs(moved) <= clip_range) return SquaredError()(value - target);
  return {SquaredError()(old_value + std::copysign(clip_range, moved) - target).value, 0};
}

}  // namespace tandem
