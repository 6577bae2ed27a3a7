#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tandem/models/detail/any_network.hpp"
#include "tandem/nn/descent.hpp"
#include "tandem/nn/target_sync.hpp"

namespace tandem {

namespace detail {
class Driver;
}

/// What an algorithm holds, by name. Unlike PyTorch's state_dict it has references, and no copies.
/// The algorithm declares each part once, and Tandem then saves and loads it, copies it to other
/// ranks, and acts with the policy.
///
/// It refers to the parts, so they have to be members of the algorithm. The names go into
/// checkpoints, so keep them when you rename a member. A name that is taken is refused.
class StateDict {
 public:
  /// The network that acts and is shipped. Every algorithm declares exactly one.
  template <Network N>
  void add_policy(N& network) {
    claim("policy");
    policy_ = detail::erase(network);
    policy_address_ = &network;
  }
  /// The same for a policy whose Gaussians learn their log-deviations beside the network.
  template <Network N>
  void add_policy(N& network, const Parameter<>& log_deviation) {
    add_policy(network);
    log_deviations_ = log_deviation.values();
  }

  /// Any other network that is trained, such as a critic.
  template <Network N>
  void add(const std::string& name, N& network) {
    add_network(name, network);
    trained_.push_back(detail::erase(network));
  }
  /// A target network, and the `TargetSync` that keeps it behind `online`.
  template <Network N>
  void add_target(const std::string& name, N& target, TargetSync<N>& sync, const N& online) {
    add_network(name, target);
    add_entry("target_syncs/" + name, sync);
    targets_.push_back({&online, [&sync] { sync.copy(); }});
  }
  /// The state of an optimizer.
  void add(const std::string& name, Descent& descent) { add_entry("optimizers/" + name, descent); }
  /// A parameter that stands alone, under its own name.
  void add(const Parameter<>& parameter);
  /// A counter, or any other finite number that an update changes.
  void add(const std::string& name, std::int64_t& number);
  void add(const std::string& name, double& number);

 private:
  friend detail::Driver;
  /// For a number that belongs to an option, which a resumed run may turn on or off.
  friend void add_if(bool used, StateDict& state, const std::string& name, double& number);

  struct Target {
    const void* online;
    std::function<void()> copy;
  };

  /// Returns `path`, unless it is taken.
  std::string claim(const std::string& path);

  template <class Part>
  void add_entry(const std::string& path, Part& part) {
    entries_.emplace_back(
        [name = claim(path), &part](detail::Archive& archive) { archive.add(name, part); });
  }
  template <Network N>
  void add_network(const std::string& name, N& network) {
    entries_.emplace_back([path = claim("networks/" + name), &network](detail::Archive& archive) {
      detail::persist(archive, path, network);
    });
  }

  std::vector<std::string> paths_;
  /// Each saves or loads one part. The policy has none, because the acting side saves it.
  std::vector<std::function<void(detail::Archive&)>> entries_;
  std::unique_ptr<detail::AnyNetwork> policy_;
  const void* policy_address_ = nullptr;
  std::optional<HostArray> log_deviations_;
  std::vector<std::unique_ptr<detail::AnyNetwork>> trained_;
  std::vector<Target> targets_;
};

}  // namespace tandem
