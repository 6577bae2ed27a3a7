#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tandem/core/detail/side_by_side.hpp"
#include "tandem/core/schedule.hpp"
#include "tandem/nn/optimizers.hpp"
#include "tandem/nn/parameter.hpp"

namespace tandem {

namespace detail {
/// Any gradient with a finite norm, times this, is still finite as a float.
inline constexpr Range a_learning_rate = Range::between(0, 1e15);
}  // namespace detail

/// Limits on a gradient. The one on each element applies first.
struct Clipping {
  std::optional<double> norm{};
  std::optional<double> value{};
};

/// Steps parameters along their gradients. Each has its own optimizer, state and learning rate,
/// and they are clipped by their joint norm.
class Descent {
 public:
  explicit Descent(Clipping clipping = {}) : clipping_(clipping) {
    Fields table;
    table.add("norm", clipping.norm, {}, Range::above(0));
    table.add("value", clipping.value, {}, Range::above(0));
  }

  /// `parameter` is usually a network's `block()`.
  template <Array A>
  Descent& add(Parameter<A> parameter, AnyOptimizer optimizer, Schedule learning_rate) {
    Fields table;
    table.add("optimizer", optimizer, {});
    table.add("learning_rate", learning_rate, {}, detail::a_learning_rate);
    all_stock_ = all_stock_ && detail::is_stock(optimizer);
    sizes_.insert(std::ranges::lower_bound(sizes_, parameter.values().size(), std::greater()),
                  parameter.values().size());
    groups_.push_back(
        std::make_unique<GroupOf<A>>(std::move(parameter), std::move(optimizer), learning_rate));
    return *this;
  }

  /// One update, at the learning rates for that environment step. Returns the gradient's norm
  /// before clipping. Throws DivergenceError, with nothing changed, if that is not finite.
  double step(std::int64_t environment_steps = 0) {
    const double raw = norm();
    if (!std::isfinite(raw)) {
      throw DivergenceError(
          detail::text("the gradient of update ", count_ + 1,
                       " is not finite, so the weights were left as they "
                       "were. Try a lower learning_rate, or rewards and observations nearer to 1"));
    }
    double clipped = raw;
    if (clipping_.value) {
      for (const auto& group : groups_) group->clamp(*clipping_.value);
      clipped = norm();
    }
    const double factor = clipping_.norm ? *clipping_.norm / (clipped + 1e-6) : 1;
    ++count_;
    each_group([&](Group& group) { group.step(factor, environment_steps, count_); });
    return raw;
  }

 private:
  struct Group {
    virtual ~Group() = default;
    virtual double squared_norm() const = 0;
    virtual void clamp(double limit) = 0;
    virtual void step(double factor, std::int64_t environment_steps, std::int64_t count) = 0;

    double squares = 0;
  };

  template <Array A>
  class GroupOf final : public Group {
   public:
    GroupOf(Parameter<A> parameter, AnyOptimizer optimizer, Schedule learning_rate)
        : parameter_(std::move(parameter)),
          optimizer_(std::move(optimizer)),
          learning_rate_(learning_rate),
          state_(
              parameter_.gradient().zeros(parameter_.values().size() * optimizer_.state_size())) {}

    double squared_norm() const override { return parameter_.gradient().squared_norm(); }
    void clamp(double limit) override { parameter_.gradient().clamp(limit); }
    void step(double factor, std::int64_t environment_steps, std::int64_t count) override {
      if (factor < 1) parameter_.gradient().scale(factor);
      parameter_.values().descend(optimizer_, parameter_.gradient(), state_,
                                  learning_rate_.at(environment_steps), count);
    }

   private:
    Parameter<A> parameter_;
    AnyOptimizer optimizer_;
    Schedule learning_rate_;
    A state_;
  };

  template <class Body>
  void each_group(const Body& body) {
    // Side by side pays once there are two large groups.
    const Index work = all_stock_ && sizes_.size() > 1 ? sizes_[1] * detail::work_of_a_step : 0;
    detail::side_by_side(std::ssize(groups_), work, [&](Index i) { body(*groups_[i]); });
  }

  double norm() {
    each_group([](Group& group) { group.squares = group.squared_norm(); });
    double total = 0;
    for (const auto& group : groups_) total += group->squares;
    return std::sqrt(total);
  }

  Clipping clipping_;
  std::vector<std::unique_ptr<Group>> groups_;
  std::int64_t count_ = 0;
  std::vector<Index> sizes_;  // Of the groups, largest first.
  bool all_stock_ = true;
};

}  // namespace tandem
