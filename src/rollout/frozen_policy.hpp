#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tandem/agent/detail/acting_network.hpp"

namespace tandem::detail {

/// A `Policy` that acts for many players in one batch.
class FrozenPolicy {
 public:
  struct Request {
    /// Of the policy's `training_spec`.
    std::span<const float> observation;
    std::span<const float> mask;
    std::span<float> action;
    /// The player's earlier observations and its recurrent state. Empty as an episode starts.
    std::vector<float>* memory;
    std::uint64_t seed;
  };

  /// It runs on the dense backend if it can.
  explicit FrozenPolicy(const Policy& policy);
  /// On a network with the policy's layers, whose weights it replaces.
  FrozenPolicy(Policy policy, std::unique_ptr<AnyNetwork> network);

  const Policy& policy() const { return policy_; }
  /// Of its weights, by which a resumed run notices another policy in its place.
  std::uint64_t hash() const;
  void act(std::span<const Request> requests, double temperature);

 private:
  Policy policy_;
  ActingNetwork network_;
  Matrix rows_;
  Matrix states_;
};

/// From a policy's file, or a run's folder.
Policy load_policy_or_run(const std::filesystem::path& path);

}  // namespace tandem::detail
