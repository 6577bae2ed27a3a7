#pragma once

// The interface for writing an algorithm. docs/new-algorithm.md goes through two examples.

#include <concepts>
#include <memory>
#include <span>
#include <utility>

#include "tandem/agent/agent.hpp"
#include "tandem/algorithms/detail/explain.hpp"
#include "tandem/algorithms/network_factory.hpp"
#include "tandem/algorithms/policies.hpp"
#include "tandem/drivers/detail/drivers.hpp"

namespace tandem {

/// An update rule on the backend `B`. The driver that its plan picks does the rest: storage,
/// batching, time slicing, ranks and resuming. It has these members:
///
///     using Options = ...;  // Has the members of AlgorithmOptions.
///     static void set_defaults(Options& options);
///     static PolicySpec policy(const EnvironmentSpec& environment, const Options& options);
///     static Plan plan(const Options& options);  // One of those in plans.hpp.
///     static Strategy exploration(const Options& options);  // Not with a PopulationPlan.
///
///     MyAlgorithm(const NetworkFactory<B>& networks, const Options& options);
///     void declare(StateDict& state);
///     Plan::Result update(const Plan::Batch& batch, const Update& update);
///
///     // With an EpochPlan: each row's value, and then the rollout's advantages and returns.
///     std::span<const float> values(const NetworkInput& input);
///     void prepare(const RolloutBatch& rollout);
///     // With a PopulationPlan: replaces the members' returns with their fitnesses.
///     void prepare(std::span<double> returns);
///
/// No member is optional, so a misspelt one does not compile, unless a base class also has it.
template <class A, class B>
concept Algorithm =
    Backend<B> && detail::HasOptions<A> && detail::HasSetDefaults<A> && detail::HasPolicy<A> &&
    detail::HasPlan<A> && detail::HasExploration<A> && detail::HasConstructor<A, B> &&
    detail::HasDeclare<A> && detail::HasUpdate<A> && detail::HasValues<A> && detail::HasPrepare<A>;

/// The agent of an algorithm template, such as `AgentOf<A2c>` or `AgentOf<A2c, Torch>`. It works
/// with `train`, checkpoints, threads, ranks and the exports, and `Registry::add_algorithm` takes
/// it.
template <template <class> class A, Backend B = DefaultBackend>
  requires(detail::explain_algorithm<A<B>, B>() && Algorithm<A<B>, B>)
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
      // Copied at once, because the algorithm may return a temporary.
      rule.values = [&own](const NetworkInput& input, std::vector<float>& out) {
        const auto& values = own.values(input);
        out.assign(std::begin(values), std::end(values));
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

template <template <class> class A, Backend B>
  requires(detail::explain_algorithm<A<B>, B>() && Algorithm<A<B>, B>)
AgentOf<A, B>::AgentOf(const EnvironmentSpec& environment, const Options& options, const B& backend)
    : AgentOf(sampler_spec(environment, options, backend), resolved(options), backend) {}

template <template <class> class A, Backend B>
  requires(detail::explain_algorithm<A<B>, B>() && Algorithm<A<B>, B>)
detail::SamplerSpec AgentOf<A, B>::sampler_spec(const EnvironmentSpec& environment,
                                                const Options& given, const B& backend) {
  const Options options = resolved(given);
  const PolicySpec policy = A<B>::policy(detail::checked(environment), options);
  std::string notice;
  if constexpr (requires { notice_of(backend); }) notice = notice_of(backend);
  return {.policy = policy,
          .network = detail::network_maker(backend),
          .exploration = [options] { return make_exploration(options); },
          .schedule = detail::schedule_of(A<B>::plan(options), policy),
          .seed = static_cast<std::uint64_t>(options.seed),
          .options = [options](Fields& table) { Options(options).fields(table); },
          .notice = notice};
}

}  // namespace tandem
