#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tandem/core/schedule.hpp"
#include "tandem/nn/detail/descent_group.hpp"
#include "tandem/nn/network.hpp"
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
  explicit Descent(Clipping clipping = {});

  template <Network N>
  Descent& add(const N& network, const AnyOptimizer& optimizer, Schedule learning_rate) {
    return add_group<typename N::Array>(network.block(), network.parameters(), optimizer,
                                        learning_rate);
  }

  /// A parameter that stands alone, or some of a network's.
  template <Array A>
  Descent& add(const Parameter<A>& parameter, const AnyOptimizer& optimizer,
               Schedule learning_rate) {
    return add_group<A>(parameter, {parameter}, optimizer, learning_rate);
  }

  /// One update, at the learning rates for that environment step. Returns the gradient's norm
  /// before clipping. Throws DivergenceError, with nothing changed, if that is not finite.
  double step(std::int64_t environment_steps = 0);

  /// Of what was added first.
  double learning_rate(std::int64_t environment_steps) const {
    return (groups_.empty() ? 1 : groups_.front()->rate_factor) * first_rate_.at(environment_steps);
  }

 private:
  friend detail::Archive;

  /// Lets `change` rewrite all the gradients, one after another in `room`.
  template <class Change>
  friend void rewrite_gradients(Descent& descent, std::vector<float>& room, const Change& change) {
    room.clear();
    for (const auto& group : descent.groups_) group->append_gradient(room);
    change(std::span(room));
    std::span<const float> rest = room;
    for (const auto& group : descent.groups_) rest = group->take_gradient(rest);
  }

  /// From now on, what was added first learns at that multiple of its rate.
  friend void scale_first_rate(Descent& descent, double factor) {
    descent.groups_.front()->rate_factor = factor;
  }

  /// `step` in two halves. A device clips the gradient and steps by itself, or stays put if the
  /// norm is not finite, and the norm comes back with the next wait of `transfers`. So the second
  /// half, which returns the norm or throws, need not wait again.
  friend void begin_step(Descent& descent, std::int64_t environment_steps,
                         detail::Transfers& transfers) {
    descent.begin(environment_steps, transfers);
  }
  friend double finish_step(Descent& descent, const detail::Transfers& transfers) {
    return descent.finish(transfers);
  }

  template <Array A>
  Descent& add_group(const Parameter<A>& whole, std::vector<Parameter<A>> parts,
                     AnyOptimizer optimizer, Schedule learning_rate) {
    enlist(whole.values().size(), optimizer, learning_rate);
    groups_.push_back(std::make_unique<detail::DescentGroupOf<A>>(
        whole, std::move(parts), std::move(optimizer), learning_rate));
    return *this;
  }

  void enlist(Index size, AnyOptimizer& optimizer, Schedule& learning_rate);
  void persist(detail::Archive& archive);
  template <class Body>
  void each_group(const Body& body);
  double squares_on_host();
  /// Null if no group is on a device.
  std::shared_ptr<const detail::SquaredNorms> measure_on_device(detail::Transfers& transfers);
  double step_after_waiting(std::int64_t environment_steps, detail::Transfers& transfers);
  void begin(std::int64_t environment_steps, detail::Transfers& transfers);
  double finish(const detail::Transfers& transfers);
  void require_finite(double norm) const;

  Clipping clipping_;
  Schedule first_rate_;
  std::vector<std::unique_ptr<detail::DescentGroup>> groups_;
  std::int64_t count_ = 0;
  std::vector<Index> sizes_;  // Of the groups, largest first.
  bool all_stock_ = true;
  detail::Transfers transfers_;
  /// Of the latest step: its norm, or what will give that.
  double norm_ = 0;
  std::shared_ptr<const detail::SquaredNorms> unseen_;
};

}  // namespace tandem
