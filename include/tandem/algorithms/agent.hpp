#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "tandem/algorithms/detail/roles.hpp"
#include "tandem/core/sample.hpp"
#include "tandem/models/policy.hpp"

namespace tandem {

/// Names one source of experience: an environment, or an entity in one. Any number from 0 up.
using StreamId = std::int64_t;

/// What came of an action.
struct Outcome {
  double reward = 0;
  /// The true next observation, at an episode's end too.
  Values next_observation{};
  bool terminated = false;
  bool truncated = false;
  /// Needed when the spec is masked, unless the episode terminated.
  Values next_mask{};
};

class Agent;

namespace detail {

class AgentCore;
AgentCore& core_of(const Agent& agent);

/// How to build the acting side of an algorithm, with no learner.
struct SamplerRecipe {
  PolicySpec policy{};
  NetworkMaker network{};
  std::function<std::unique_ptr<Explorer>()> explorer{};
  Cadence cadence{};
  std::uint64_t seed = 0;
};

SamplerRecipe recipe_of(const Agent& agent);

}  // namespace detail

/// Any algorithm on any backend. `Ppo`, `Dqn` and the rest derive from it and may be moved into it.
/// One thread at a time may use an agent. A call that throws InputError has changed nothing.
class Agent {
 public:
  Agent(Agent&& other) noexcept;
  Agent& operator=(Agent&& other) noexcept;
  virtual ~Agent();

  /// Chooses an exploring action, within the bounds. `observe` must answer it before the next.
  Action act(const Values& observation, const Values& mask = {}) {
    return act_for(0, observation, mask);
  }
  void observe(const Outcome& outcome) { observe_for(0, outcome); }

  /// The same for one of many streams, which may take turns in any order.
  Action act_for(StreamId stream, const Values& observation, const Values& mask = {});
  void observe_for(StreamId stream, const Outcome& outcome);
  /// Abandons a stream's episode: its finished steps are kept, and an unanswered action is dropped.
  void end(StreamId stream = 0);

  /// Does whatever learning is due, and returns the number of minibatches that took.
  std::int64_t update();

  /// A copy of the current deterministic policy.
  Policy policy() const;

  const EnvironmentSpec& spec() const;
  /// Environment steps observed.
  std::int64_t steps() const;
  /// Minibatches learned from.
  std::int64_t updates() const;
  /// Diagnostics of the latest update, such as "train/loss".
  const Metrics& metrics() const;

 protected:
  Agent(std::unique_ptr<detail::Learner> learner, detail::SamplerRecipe recipe);
  detail::Learner& learner() const;

 private:
  friend detail::AgentCore& detail::core_of(const Agent& agent);
  detail::AgentCore& core() const;

  std::unique_ptr<detail::AgentCore> core_;
};

namespace detail {

/// Makes an agent of a learner type `L`, which provides
///
/// - `Options`, with `seed`, `fields(Fields&)` and `resolve()`;
/// - `static PolicySpec policy_spec(spec, options)`, which refuses what it cannot serve;
/// - `static Cadence cadence(options)`;
/// - `Exploration`, an Explorer made from (policy spec, options);
/// - a constructor from (policy spec, options, backend), and `model()`.
template <class L, Backend B>
class AgentOf : public Agent {
 public:
  using Options = typename L::Options;
  using BackendType = B;

  /// The networks, to read or to overwrite.
  auto& model() { return static_cast<L&>(learner()).model(); }

  /// The acting side alone, which builds nothing until it is asked to.
  static SamplerRecipe sampler_recipe(const EnvironmentSpec& environment, const Options& given,
                                      const B& backend) {
    const Options options = resolved(given);
    const PolicySpec acting = L::policy_spec(checked(environment), options);
    return {.policy = acting,
            .network = network_maker(backend),
            .explorer =
                [acting, options] {
                  return std::make_unique<typename L::Exploration>(acting, options);
                },
            .cadence = L::cadence(options),
            .seed = static_cast<std::uint64_t>(options.seed)};
  }

 protected:
  AgentOf(const EnvironmentSpec& environment, const Options& options, const B& backend);

 private:
  AgentOf(const SamplerRecipe& recipe, const Options& options, const B& backend)
      : Agent(std::make_unique<L>(recipe.policy, options, backend), recipe) {}

  static Options resolved(Options options) {
    options.resolve();
    return validated(std::move(options));
  }
};

// Not inline, so that a program which uses a stock agent compiles none of its learner.
template <class L, Backend B>
AgentOf<L, B>::AgentOf(const EnvironmentSpec& environment, const Options& options, const B& backend)
    : AgentOf(sampler_recipe(environment, options, backend), resolved(options), backend) {}

}  // namespace detail
}  // namespace tandem
