#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "tandem/policy/policy.hpp"

namespace tandem {

/// What says the right action in each state that an `Imitator` reaches. Set one member. It sees the
/// whole observation, the student's `critic_only` fields too.
struct Teacher {
  /// Of any algorithm. It gives its deterministic actions.
  std::optional<Policy> policy{};
  /// Fills `action`, in the environment's units. It is called on the thread that trains. The mask
  /// is empty unless the spaces are masked.
  std::function<void(const Sample& observation, std::span<const float> mask, Action& action)>
      function{};
  /// Of a policy's file or a run's folder.
  std::string path{};
};

}  // namespace tandem
