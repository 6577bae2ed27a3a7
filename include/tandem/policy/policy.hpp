#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/result.hpp"
#include "tandem/core/sample.hpp"
#include "tandem/models/detail/any_network.hpp"
#include "tandem/models/detail/policy_spec.hpp"

namespace tandem {

class Policy;

namespace detail {

struct PolicyAccess;
struct PolicyData;
const PolicyData& data_of(const Policy& policy);

using NetworkMaker = std::function<std::unique_ptr<AnyNetwork>(const NetworkSpec&)>;
/// Finds the recipe for a module that a policy file names.
using ModuleFinder = std::function<CustomModule(const std::string& name)>;

/// `make` builds the network if Tandem's own kernels cannot run it. It may be empty.
Policy make_policy(PolicySpec spec, Weights weights, const NetworkMaker& make,
                   std::vector<float> log_deviations);
Policy load_policy(const std::filesystem::path& path, const NetworkMaker& make,
                   const ModuleFinder& find);
Policy decode_policy(std::span<const std::byte> bytes, const NetworkMaker& make,
                     const ModuleFinder& find);
ModuleFinder module_finder(std::vector<CustomModule> modules);

template <Backend B>
NetworkMaker network_maker(const B& backend) {
  return [backend](const NetworkSpec& spec) { return detail::erase(backend.network(spec, 0)); };
}

}  // namespace detail

/// How a policy draws its actions. A temperature of 0 gives the deterministic action, 1 samples as
/// in training, and a higher one is more random. For Q values it is in units of reward.
struct Sampling {
  double temperature = 1;
  std::uint64_t seed = 0;
};

/// What a policy has to say besides its action.
struct ActionDetails {
  /// For each discrete element of the action in turn: one for each choice, or for false and true.
  /// They are those of the temperature, or of 1 when that is 0.
  std::vector<float> probabilities{};
  /// For DQN, and for a policy whose trunk was shared with its critic. It is in the units of the
  /// rewards that were learned from, so after any `normalize_rewards`.
  std::optional<float> value{};
};

/// A trained policy, apart from its trainer: observations in, actions out, with the normalisation
/// and the bounds inside. Its weights never change, and copies share them. Its actions are
/// deterministic until `set_sampling` is called.
///
/// Each `try_` function returns what its namesake throws, for hosts that have no exceptions.
class Policy {
 public:
  /// What one entity remembers between steps: its history and its recurrent state. Given to another
  /// policy it starts afresh, and allocates only if that one needs more memory.
  class State {
   public:
    /// Takes whatever memory it needs in its first `act`.
    State() = default;
    /// Takes it now.
    explicit State(const Policy& policy);

    /// Starts a new episode.
    void reset() { started_ = false; }
    /// Holds for this entity's later actions, over any number of episodes. `act` refuses a
    /// temperature that is not from 0 to 1e6, or that is above 0 for a policy that cannot sample.
    void set_sampling(const Sampling& sampling) { sampling_ = sampling; }

   private:
    friend detail::PolicyAccess;
    void bind(const detail::PolicyData& policy);

    std::uint64_t owner_ = 0;
    std::vector<float> memory_;
    bool started_ = false;
    Sampling sampling_{.temperature = 0};  // Its seed moves on with each draw.
  };

  /// These refuse a damaged file, and one whose network needs LibTorch.
  static Policy load(const std::filesystem::path& path) {
    return detail::load_policy(path, {}, {});
  }
  static Policy from_bytes(std::span<const std::byte> file) {
    return detail::decode_policy(file, {}, {});
  }
  static Result<Policy> try_load(const std::filesystem::path& path) noexcept;
  static Result<Policy> try_from_bytes(std::span<const std::byte> file) noexcept;

  /// These also open a policy that needs `backend`, given the recipes for any modules of the
  /// user's.
  template <Backend B>
  static Policy load(const std::filesystem::path& path, const B& backend,
                     std::vector<CustomModule> modules = {}) {
    return detail::load_policy(path, detail::network_maker(backend),
                               detail::module_finder(std::move(modules)));
  }
  template <Backend B>
  static Policy from_bytes(std::span<const std::byte> file, const B& backend,
                           std::vector<CustomModule> modules = {}) {
    return detail::decode_policy(file, detail::network_maker(backend),
                                 detail::module_finder(std::move(modules)));
  }

  /// Replaces the file in one step, so that a failed save leaves the old one whole.
  void save(const std::filesystem::path& path) const;
  /// What `save` writes.
  std::vector<std::byte> to_bytes() const;

  /// Any number of threads may call this at once, each with its own state. A call that fails leaves
  /// the state as it was. Unless the network needs LibTorch it takes no lock, and it allocates only
  /// for an action of more than 32 values or for an error's message.
  Action act(State& state, const Values& observation, const Values& mask = {}) const;
  /// Writes the action, of any length, in its flat form.
  Result<> try_act(State& state, const Values& observation, std::span<float> action,
                   const Values& mask = {}) const noexcept;

  /// These two also fill `details`, which allocates only the first time.
  Action act(State& state, const Values& observation, const Values& mask,
             ActionDetails& details) const;
  Result<> try_act(State& state, const Values& observation, std::span<float> action,
                   const Values& mask, ActionDetails& details) const noexcept;

  /// For one entity, with a state of the policy's own.
  Action act(const Values& observation, const Values& mask = {}) {
    return act(state_, observation, mask);
  }
  void reset() { state_.reset(); }
  void set_sampling(const Sampling& sampling) { state_.set_sampling(sampling); }

  /// False for the real actions of DDPG, TD3 and evolution strategies, which have no distribution.
  bool can_sample() const;

  /// What it needs: the observation has no field that only the critic saw.
  const EnvironmentSpec& spec() const;
  /// With those fields. `act` takes an observation of either.
  const EnvironmentSpec& training_spec() const;
  const Weights& weights() const&;
  /// A copy, so that a loop over `agent.policy().weights()` outlives the policy.
  Weights weights() const&& { return weights(); }

  /// The same policy with other weights, which need exactly the names and shapes of its own.
  Policy with_weights(Weights replacement) const;

  /// The name of the environment that it was trained on, which is saved with it. May be empty.
  const std::string& environment() const { return environment_; }
  void set_environment(std::string name) { environment_ = std::move(name); }

 private:
  friend Policy detail::make_policy(detail::PolicySpec, Weights, const detail::NetworkMaker&,
                                    std::vector<float>);
  friend const detail::PolicyData& detail::data_of(const Policy& policy);

  explicit Policy(std::shared_ptr<const detail::PolicyData> data)
      : data_(std::move(data)), state_(*this) {}

  std::shared_ptr<const detail::PolicyData> data_;
  std::string environment_;
  State state_;
};

struct detail::PolicyAccess {
  /// `try_act`, but it throws. It writes any `probabilities`, and returns the value if `valued`.
  static std::optional<float> act(const Policy& policy, Policy::State& state,
                                  const Values& observation, std::span<float> action,
                                  const Values& mask, std::span<float> probabilities = {},
                                  bool valued = false);
};

}  // namespace tandem
