#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "tandem/core/schedule.hpp"
#include "tandem/nn/detail/transfers.hpp"
#include "tandem/nn/optimizers.hpp"
#include "tandem/nn/parameter.hpp"

namespace tandem::detail {

/// What a step needs besides its arrays.
struct StepSettings {
  std::int64_t environment_steps = 0;
  std::int64_t count = 0;
  std::optional<double> most_norm{};
  std::optional<double> most_value{};
};

/// For an array that may be on a device, whose numbers the host has to wait for. It then also has
/// `measure` and `descend`, as in torch/array.hpp.
template <class A>
struct DeviceSupport {
  static constexpr bool exists = false;
};

/// Parameters that a `Descent` steps with one optimizer.
struct DescentGroup {
  virtual ~DescentGroup() = default;
  virtual void persist(Archive& archive) = 0;
  virtual double squared_norm() const = 0;
  virtual void clamp(double limit) = 0;
  virtual void append_gradient(std::vector<float>& out) const = 0;
  /// Returns what is left.
  virtual std::span<const float> take_gradient(std::span<const float> in) = 0;
  virtual void step(double factor, const StepSettings& settings) = 0;
  // These two are for a group that is `on_device`.
  virtual void measure(Transfers& transfers, const StepSettings& settings) const = 0;
  virtual void step_unseen(Transfers& transfers, const StepSettings& settings) = 0;

  bool on_device = false;
  double squares = 0;
  double rate_factor = 1;
};

template <Array A>
class DescentGroupOf final : public DescentGroup {
 public:
  DescentGroupOf(Parameter<A> parameter, std::vector<Parameter<A>> parts, AnyOptimizer optimizer,
                 Schedule learning_rate)
      : parameter_(std::move(parameter)),
        parts_(std::move(parts)),
        optimizer_(std::move(optimizer)),
        learning_rate_(learning_rate),
        state_(parameter_.gradient().zeros(parameter_.values().size() * optimizer_.state_size())) {
    if constexpr (Device::exists) on_device = Device::holds(parameter_.gradient());
  }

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
  void step(double factor, const StepSettings& settings) override {
    if (factor < 1) parameter_.gradient().scale(factor);
    parameter_.values().descend(optimizer_, parameter_.gradient(), state_, rate(settings),
                                settings.count);
  }
  void measure([[maybe_unused]] Transfers& transfers,
               [[maybe_unused]] const StepSettings& settings) const override {
    if constexpr (Device::exists)
      Device::measure(transfers, parameter_.gradient(), settings.most_value);
  }
  void step_unseen([[maybe_unused]] Transfers& transfers,
                   [[maybe_unused]] const StepSettings& settings) override {
    if constexpr (Device::exists) {
      Device::descend(transfers, optimizer_, {parameter_.values(), parameter_.gradient(), state_},
                      rate(settings), settings);
    }
  }

  void persist(Archive& archive) override {
    const std::string own = optimizer_.state_size() > 0 ? family_of(optimizer_) : "none";
    std::string saved = own;
    archive.sequence("family", saved);
    if (saved != own)
      refuse("its optimizer's state is of the kind '", saved, "', but the agent's is '", own,
             "'; keep the optimizer, or start a new run from the policy");
    if constexpr (std::same_as<A, HostArray>) {
      persist_slices(archive);
    } else {
      archive.timed(Archive::Timing::at_once, [&] { persist_through_gradient(archive); });
    }
  }

 private:
  using Device = DeviceSupport<A>;

  double rate(const StepSettings& settings) const {
    return rate_factor * learning_rate_.at(settings.environment_steps);
  }

  /// Each array of the state is laid out like the gradient.
  void persist_slices(Archive& archive) {
    const std::span<const float> whole = parameter_.gradient().span();
    for (Index slot = 0; slot < optimizer_.state_size(); ++slot) {
      archive.group(text("state", slot), [&] {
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
  void persist_through_gradient(Archive& archive) {
    const A& place = parameter_.gradient();
    std::vector<float> gradient(place.size());
    std::vector<float> state(state_.size());
    place.read(gradient);
    state_.read(state);
    try {
      for (Index slot = 0; slot < optimizer_.state_size(); ++slot) {
        const auto numbers = std::span(state).subspan(slot * place.size(), place.size());
        place.write(numbers);
        archive.group(text("state", slot), [&] {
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

}  // namespace tandem::detail
