#pragma once

// The interface for writing an algorithm. docs/new-algorithm.md goes through two examples.

#include <concepts>
#include <memory>
#include <span>
#include <utility>

#include "tandem/agent/agent.hpp"
#include "tandem/algorithms/network_factory.hpp"
#include "tandem/algorithms/policies.hpp"
#include "tandem/drivers/detail/drivers.hpp"

namespace tandem {

namespace detail {

template <class A>
using PlanOf = decltype(A::plan(std::declval<const typename A::Options&>()));

/// Any plan but a `PopulationPlan`.
template <class A>
concept HasExploration = requires(const typename A::Options& options) {
  { A::exploration(options) } -> std::derived_from<Exploration>;
};

/// An `EpochPlan`.
template <class A>
concept HasValuesAndPrepare =
    requires(A& algorithm, const NetworkInput& input, const RolloutBatch& rollout) {
      { algorithm.values(input) } -> std::convertible_to<std::span<const float>>;
      algorithm.prepare(rollout);
    };

/// A `PopulationPlan`.
template <class A>
concept HasPrepare =
    requires(A& algorithm, std::span<double> returns) { algorithm.prepare(returns); };

}  // namespace detail

/// An update rule on the backend `B`. The driver that its plan picks does the rest: storage,
/// batching, time slicing, ranks and resuming. No member is optional, so a misspelt one does not
/// compile.
///
/// - `Options` has the members of `AlgorithmOptions`, and `fields`.
/// - `static void set_defaults(Options&)` fills in what the user left unset. Networks that it
/// leaves
///   unset get relu and PyTorch's initialisation.
/// - `static PolicySpec policy(const EnvironmentSpec&, const Options&)` describes the policy.
/// - `static Plan plan(const Options&)` returns a `RolloutPlan`, an `EpochPlan`, a `ReplayPlan` or
/// a
///   `PopulationPlan`.
/// - `static E exploration(const Options&)` returns an `Exploration`. A `PopulationPlan` has its
/// own.
/// - The constructor takes a `const NetworkFactory<B>&` and the options.
/// - `void declare(StateDict&)` names all that learning changes.
/// - `Plan::Result update(const Plan::Batch&, const Update&)` learns from one batch.
/// - With an `EpochPlan`, `std::span<const float> values(const NetworkInput&)` gives each row's
/// value,
///   and `void prepare(const RolloutBatch&)` fills the advantages and the returns.
/// - With a `PopulationPlan`, `void prepare(std::span<double>)` turns returns into fitnesses.
template <class A, class B>
concept Algorithm =
    Backend<B> &&
    std::constructible_from<A, const NetworkFactory<B>&, const typename A::Options&> &&
    requires(A& algorithm, typename A::Options& options, const EnvironmentSpec& environment,
             Fields& table, StateDict& state) {
      options.fields(table);
      A::set_defaults(options);
      { A::policy(environment, std::as_const(options)) } -> std::same_as<PolicySpec>;
      detail::memory_of(A::plan(std::as_const(options)));
      algorithm.declare(state);
    } &&
    requires(A& algorithm, const typename detail::PlanOf<A>::Batch& batch, const Update& update) {
      { algorithm.update(batch, update) } -> std::same_as<typename detail::PlanOf<A>::Result>;
    } && (std::same_as<detail::PlanOf<A>, PopulationPlan> || detail::HasExploration<A>) &&
    (!std::same_as<detail::PlanOf<A>, EpochPlan> || detail::HasValuesAndPrepare<A>) &&
    (!std::same_as<detail::PlanOf<A>, PopulationPlan> || detail::HasPrepare<A>);

/// The agent of an algorithm template, such as `AgentOf<A2c>` or `AgentOf<A2c, Torch>`. It works
/// with `train`, checkpoints, threads, ranks and the exports, and `Registry::add_algorithm` takes
/// it.
template <template <Backend> class A, Backend B = DefaultBackend>
  requires Algorithm<A<B>, B>
class AgentOf : public Agent {
 public:
  using Options = typename A<B>::Options;
  using BackendType = B;

  explicit AgentOf(const EnvironmentSpec& environment, const Options& options = {},
                   const B& backend = {});

  /// The networks that the algorithm's own `model()` returns, if it has that function. Read or
  /// overwrite them while no other thread uses the agent.
  template <class Own = A<B>>
  auto& model() {
    return static_cast<Own*>(algorithm())->model();
  }

  /// For the registry: fills in what the options leave unset.
  static void resolve(Options& options) {
    A<B>::set_defaults(options);
    detail::resolve(options.network);
    if constexpr (requires { options.critic_network; }) {
      if (options.critic_network) detail::resolve(*options.critic_network);
    }
  }
  /// For the registry: the acting side alone, which builds nothing until it is asked to.
  static detail::SamplerSpec sampler_spec(const EnvironmentSpec& environment, const Options& given,
                                          const B& backend);

 private:
  using Plan = detail::PlanOf<A<B>>;

  AgentOf(const detail::SamplerSpec& sampler, const Options& options, const B& backend)
      : Agent(make_driver(sampler, options, backend), sampler) {}

  static Options resolved(Options options) {
    resolve(options);
    return detail::validated(std::move(options));
  }

  static std::unique_ptr<Exploration> make_exploration(const Options& options) {
    if constexpr (std::same_as<Plan, PopulationPlan>) {
      return detail::make_weight_noise(A<B>::plan(options), options.seed);
    } else {
      return std::make_unique<decltype(A<B>::exploration(options))>(A<B>::exploration(options));
    }
  }

  /// The critics are known by the usual names of their options.
  static detail::MemoryEstimate memory_of(const Options& options) {
    detail::MemoryEstimate estimate = detail::memory_of(A<B>::plan(options));
    if constexpr (requires { options.critic_network; }) {
      estimate.critic = options.critic_network;
      estimate.critics = 1;
    }
    if constexpr (requires { options.n_critics; })
      estimate.critics = static_cast<double>(options.n_critics);
    return estimate;
  }

  static detail::Rule<Plan> rule_of(A<B>& own) {
    detail::Rule<Plan> rule;
    rule.update = [&own](const auto& batch, const Update& update) {
      return own.update(batch, update);
    };
    if constexpr (std::same_as<Plan, EpochPlan>) {
      rule.values = [&own](const NetworkInput& input) -> std::span<const float> {
        return own.values(input);
      };
      rule.prepare_rollout = [&own](const RolloutBatch& rollout) { own.prepare(rollout); };
    } else if constexpr (std::same_as<Plan, PopulationPlan>) {
      rule.prepare_generation = [&own](std::span<double> returns) { own.prepare(returns); };
    }
    return rule;
  }

  static std::shared_ptr<detail::Driver> make_driver(const detail::SamplerSpec& sampler,
                                                     const Options& options, const B& backend) {
    detail::require_room(sampler.policy, memory_of(options));
    const auto own =
        std::make_shared<A<B>>(NetworkFactory<B>(sampler.policy, backend, sampler.seed), options);
    detail::DriverSetup setup{.policy = sampler.policy,
                              .seed = sampler.seed,
                              .gamma = options.gamma,
                              .extras_size = sampler.exploration()->extras_size(),
                              .algorithm = own};
    if constexpr (requires { options.normalize_rewards; })
      setup.normalize_rewards = options.normalize_rewards;
    own->declare(setup.state);
    return detail::make_driver(std::move(setup), A<B>::plan(options), rule_of(*own));
  }
};

// These two are not inline, so that a program which uses a stock agent compiles none of its update.

template <template <Backend> class A, Backend B>
  requires Algorithm<A<B>, B>
AgentOf<A, B>::AgentOf(const EnvironmentSpec& environment, const Options& options, const B& backend)
    : AgentOf(sampler_spec(environment, options, backend), resolved(options), backend) {}

template <template <Backend> class A, Backend B>
  requires Algorithm<A<B>, B>
detail::SamplerSpec AgentOf<A, B>::sampler_spec(const EnvironmentSpec& environment,
                                                const Options& given, const B& backend) {
  const Options options = resolved(given);
  const PolicySpec policy = A<B>::policy(detail::checked(environment), options);
  return {.policy = policy,
          .network = detail::network_maker(backend),
          .exploration = [options] { return make_exploration(options); },
          .schedule = detail::schedule_of(A<B>::plan(options), policy),
          .seed = static_cast<std::uint64_t>(options.seed),
          .options = [options](Fields& table) { Options(options).fields(table); }};
}

}  // namespace tandem
