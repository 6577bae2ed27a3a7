#pragma once

// The members of an `Algorithm` one by one, so that a compile error can name the first that is
// wrong.

#include <concepts>
#include <span>
#include <utility>

#include "tandem/algorithms/network_factory.hpp"
#include "tandem/algorithms/policies.hpp"
#include "tandem/drivers/detail/drivers.hpp"

namespace tandem::detail {

template <class A>
using PlanOf = decltype(A::plan(std::declval<const typename A::Options&>()));

template <class A, class Plan>
concept Plans = std::same_as<PlanOf<A>, Plan>;

template <class A>
concept HasOptions = requires(typename A::Options& options, Fields& table) {
  options.seed;
  options.gamma;
  options.network;
  options.fields(table);
};

template <class A>
concept HasSetDefaults = requires(typename A::Options& options) { A::set_defaults(options); };

template <class A>
concept HasPolicy =
    requires(const EnvironmentSpec& environment, const typename A::Options& options) {
      { A::policy(environment, options) } -> std::same_as<PolicySpec>;
    };

template <class A>
concept HasPlan = Plans<A, RolloutPlan> || Plans<A, EpochPlan> || Plans<A, ReplayPlan> ||
                  Plans<A, PopulationPlan> || Plans<A, ImitationPlan>;

template <class A>
concept HasExploration = Plans<A, PopulationPlan> || requires(const typename A::Options& options) {
  { A::exploration(options) } -> std::derived_from<Exploration>;
};

template <class A, class B>
concept HasConstructor =
    std::constructible_from<A, const NetworkFactory<B>&, const typename A::Options&>;

template <class A>
concept HasDeclare = requires(A& algorithm, StateDict& state) { algorithm.declare(state); };

template <class A>
concept HasUpdate =
    requires(A& algorithm, const typename PlanOf<A>::Batch& batch, const Update& update) {
      { algorithm.update(batch, update) } -> std::same_as<typename PlanOf<A>::Result>;
    };

template <class A>
concept HasValues = !Plans<A, EpochPlan> || requires(A& algorithm, const NetworkInput& input) {
  { algorithm.values(input) } -> std::convertible_to<std::span<const float>>;
};

template <class A>
concept HasPrepare =
    (!Plans<A, EpochPlan> || requires(A& algorithm, const RolloutBatch& rollout) {
      algorithm.prepare(rollout);
    }) && (!Plans<A, PopulationPlan> || requires(A& algorithm, std::span<double> returns) {
      algorithm.prepare(returns);
    });

/// Always true, if it compiles.
template <class A, class B>
constexpr bool explain_algorithm() {
  if constexpr (!HasOptions<A>) {
    static_assert(
        HasOptions<A>,
        "an algorithm needs `using Options = ...`, with the members of tandem::AlgorithmOptions");
  } else if constexpr (!HasPlan<A>) {
    static_assert(HasPlan<A>,
                  "an algorithm needs `static Plan plan(const Options&)`, which returns a "
                  "RolloutPlan, an EpochPlan, a ReplayPlan, a PopulationPlan or an ImitationPlan");
  } else {
    static_assert(HasSetDefaults<A>, "an algorithm needs `static void set_defaults(Options&)`");
    static_assert(
        HasPolicy<A>,
        "an algorithm needs `static PolicySpec policy(const EnvironmentSpec&, const Options&)`");
    static_assert(HasExploration<A>,
                  "an algorithm needs `exploration(const Options&)`, a static function that "
                  "returns an Exploration");
    static_assert(
        HasConstructor<A, B>,
        "an algorithm needs a constructor from `(const NetworkFactory<B>&, const Options&)`");
    static_assert(HasDeclare<A>, "an algorithm needs `void declare(StateDict&)`");
    static_assert(HasUpdate<A>,
                  "an algorithm needs `update(const Plan::Batch&, const Update&)`, which returns "
                  "its plan's Result");
    static_assert(HasValues<A>,
                  "an EpochPlan needs `std::span<const float> values(const NetworkInput&)`");
    static_assert(HasPrepare<A>,
                  "an EpochPlan needs `void prepare(const RolloutBatch&)`, and a PopulationPlan "
                  "`void prepare(std::span<double>)`");
  }
  return true;
}

}  // namespace tandem::detail
