#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include "tandem/core/fields.hpp"
#include "tandem/nn/parameter.hpp"

namespace tandem {

struct TargetSyncOptions {
  /// The target moves on every `every`-th update.
  std::int64_t every = 1;
  /// target = (1 - tau) * target + tau * online. 1 is a hard copy.
  double tau = 1;

  void fields(Fields& table) {
    table.add("every", every, "Updates between two moves of the target.", Range::at_least(1));
    table.add("tau", tau, "How far the target moves; 1 is a hard copy.", Range::share());
  }
};

/// Keeps a target network behind an online one. They may be of either backend, or plain LibTorch
/// modules, and need parameters and buffers of the same shapes in the same order.
///
/// The target starts as an exact copy. Buffers follow like parameters, except that integer ones are
/// always copied. It holds handles to the numbers, so the networks may be moved afterwards.
template <class Online, class Target = Online>
class TargetSync {
 public:
  TargetSync(const Online& online, Target& target, TargetSyncOptions options = {})
      : options_(detail::validated(options)),
        online_(detail::StateOf<Online>::list(online)),
        target_(detail::StateOf<Target>::list(target)) {
    if (online_.size() != target_.size()) {
      detail::refuse("the online network has ", online_.size(),
                     " parameters and buffers, but the target has ", target_.size());
    }
    for (std::size_t i = 0; i < online_.size(); ++i) {
      if (online_[i].shape() == target_[i].shape()) continue;
      detail::refuse("the online network's '", online_[i].name(), "' has the shape ",
                     online_[i].shape(), ", but the target's '", target_[i].name(), "' has ",
                     target_[i].shape());
    }
    copy();
  }

  /// Counts one update of the online network, and returns whether the target moved.
  bool update() {
    if (++updates_ % options_.every != 0) return false;
    move(options_.tau);
    return true;
  }

  /// A hard copy, now. It does not count as an update.
  void copy() { move(1); }

 private:
  friend detail::Archive;
  void persist(detail::Archive& archive) { archive.add("updates", updates_); }

  using OnlineState = decltype(detail::StateOf<Online>::list(std::declval<const Online&>()));
  using TargetState = decltype(detail::StateOf<Target>::list(std::declval<const Target&>()));

  void move(double tau) {
    for (std::size_t i = 0; i < online_.size(); ++i) {
      if constexpr (std::same_as<OnlineState, TargetState>) {
        target_[i].values().blend(online_[i].values(), tau);
      } else {
        ArrayData data = online_[i].read();
        if (tau < 1) {
          const ArrayData old = target_[i].read();
          for (std::size_t j = 0; j < data.values.size(); ++j) {
            data.values[j] = static_cast<float>((1 - tau) * old.values[j] + tau * data.values[j]);
          }
        }
        target_[i].write(data);
      }
    }
  }

  TargetSyncOptions options_;
  OnlineState online_;
  TargetState target_;
  std::int64_t updates_ = 0;
};

}  // namespace tandem
