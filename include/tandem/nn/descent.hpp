#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tandem/core/schedule.hpp"
#include "tandem/nn/network.hpp"
#include "tandem/nn/optimizers.hpp"
#include "tandem/nn/parameter.hpp"
#include "tandem/platform/detail/parallel_for.hpp"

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
    detail::FieldVisitor table;
    table.add("norm", clipping.norm, {}, Range::above(0));
    table.add("value", clipping.value, {}, Range::above(0));
  }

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

  /// Of what was added first.
  double learning_rate(std::int64_t environment_steps) const {
    return first_rate_.at(environment_steps);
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

  struct Group {
    virtual ~Group() = default;
    virtual void persist(detail::Archive& archive) = 0;
    virtual double squared_norm() const = 0;
    virtual void clamp(double limit) = 0;
    virtual void append_gradient(std::vector<float>& out) const = 0;
    /// Returns what is left.
    virtual std::span<const float> take_gradient(std::span<const float> in) = 0;
    virtual void step(double factor, std::int64_t environment_steps, std::int64_t count) = 0;

    double squares = 0;
  };

  template <Array A>
  class GroupOf final : public Group {
   public:
    GroupOf(Parameter<A> parameter, std::vector<Parameter<A>> parts, AnyOptimizer optimizer,
            Schedule learning_rate)
        : parameter_(std::move(parameter)),
          parts_(std::move(parts)),
          optimizer_(std::move(optimizer)),
          learning_rate_(learning_rate),
          state_(
              parameter_.gradient().zeros(parameter_.values().size() * optimizer_.state_size())) {}

    double squared_norm() const override { return parameter_.gradient().squared_norm(); }
    void clamp(double limit) override { parameter_.gradient().clamp(limit); }
    void append_gradient(std::vector<float>& out) const override {
      out.resize(out.size() + parameter_.gradient().size());
      parameter_.gradient().read(std::span(out).last(parameter_.gradient().size()));
    }
    std::span<const float> take_gradient(std::span<const float> in) override {
      parameter_.gradient().write(in.first(parameter_.gradient().size()));
      return in.subspan(parameter_.gradient().size());
    }
    void step(double factor, std::int64_t environment_steps, std::int64_t count) override {
      if (factor < 1) parameter_.gradient().scale(factor);
      parameter_.values().descend(optimizer_, parameter_.gradient(), state_,
                                  learning_rate_.at(environment_steps), count);
    }

    void persist(detail::Archive& archive) override {
      const std::string own = optimizer_.state_size() > 0 ? detail::family_of(optimizer_) : "none";
      std::string saved = own;
      archive.sequence("family", saved);
      if (saved != own)
        detail::refuse("its optimizer's state is of the kind '", saved, "', but the agent's is '",
                       own, "'; keep the optimizer, or start a new run from the policy");
      if constexpr (std::same_as<A, HostArray>) {
        persist_slices(archive);
      } else {
        archive.timed(detail::Archive::Timing::at_once, [&] { persist_through_gradient(archive); });
      }
    }

   private:
    /// Each array of the state is laid out like the gradient.
    void persist_slices(detail::Archive& archive) {
      const std::span<const float> whole = parameter_.gradient().span();
      for (Index slot = 0; slot < optimizer_.state_size(); ++slot) {
        archive.group(detail::text("state", slot), [&] {
          for (const Parameter<A>& part : parts_) {
            const Index first =
                slot * std::ssize(whole) + (part.gradient().span().data() - whole.data());
            detail::persist(archive, shaped_like(part, state_.slice(first, part.values().size())));
          }
        });
      }
    }

    /// For arrays that have no slices. Lending the state the gradient's place lets the parts say
    /// which of its numbers are whose.
    void persist_through_gradient(detail::Archive& archive) {
      const A& place = parameter_.gradient();
      std::vector<float> gradient(place.size());
      std::vector<float> state(state_.size());
      place.read(gradient);
      state_.read(state);
      try {
        for (Index slot = 0; slot < optimizer_.state_size(); ++slot) {
          const auto numbers = std::span(state).subspan(slot * place.size(), place.size());
          place.write(numbers);
          archive.group(detail::text("state", slot), [&] {
            for (const Parameter<A>& part : parts_)
              detail::persist(archive, shaped_like(part, part.gradient()));
          });
          place.read(numbers);
        }
      } catch (...) {
        place.write(gradient);
        throw;
      }
      place.write(gradient);
      if (archive.loading()) state_.write(state);
    }

    Parameter<A> parameter_;
    std::vector<Parameter<A>> parts_;
    AnyOptimizer optimizer_;
    Schedule learning_rate_;
    A state_;
  };

  template <Array A>
  Descent& add_group(const Parameter<A>& whole, std::vector<Parameter<A>> parts,
                     AnyOptimizer optimizer, Schedule learning_rate) {
    detail::FieldVisitor table;
    table.add("optimizer", optimizer, {});
    table.add("learning_rate", learning_rate, {}, detail::a_learning_rate);
    if (groups_.empty()) first_rate_ = learning_rate;
    all_stock_ = all_stock_ && detail::is_stock(optimizer);
    const Index size = whole.values().size();
    sizes_.insert(std::ranges::lower_bound(sizes_, size, std::greater()), size);
    groups_.push_back(
        std::make_unique<GroupOf<A>>(whole, std::move(parts), std::move(optimizer), learning_rate));
    return *this;
  }

  void persist(detail::Archive& archive) {
    archive.add("updates", count_);
    for (std::size_t i = 0; i < groups_.size(); ++i) archive.add(detail::text(i), *groups_[i]);
  }

  template <class Body>
  void each_group(const Body& body) {
    // Threads pay off once there are two large groups.
    const Index work = all_stock_ && sizes_.size() > 1 ? sizes_[1] * detail::work_of_a_step : 0;
    detail::parallel_for(std::ssize(groups_), work, [&](Index i) { body(*groups_[i]); });
  }

  double norm() {
    each_group([](Group& group) { group.squares = group.squared_norm(); });
    double total = 0;
    for (const auto& group : groups_) total += group->squares;
    return std::sqrt(total);
  }

  Clipping clipping_;
  Schedule first_rate_;
  std::vector<std::unique_ptr<Group>> groups_;
  std::int64_t count_ = 0;
  std::vector<Index> sizes_;  // Of the groups, largest first.
  bool all_stock_ = true;
};

}  // namespace tandem
