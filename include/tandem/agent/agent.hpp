#pragma once

#include <cstdint>
#include <filesystem>  // Defines std::chrono::duration, in a second less than <chrono> does.
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tandem/agent/detail/sampler_spec.hpp"
#include "tandem/core/detail/kept_values.hpp"
#include "tandem/core/log.hpp"
#include "tandem/core/metrics.hpp"
#include "tandem/core/sample.hpp"
#include "tandem/policy/policy.hpp"

namespace tandem {

/// Names one source of experience: an environment, or an entity in one. Any number from 0 up.
using StreamId = std::int64_t;

namespace detail {

/// A parameter type that takes ids as a braced list, or as a range of any integer type.
class StreamIds {
 public:
  StreamIds() = default;
  StreamIds(std::initializer_list<StreamId> ids) : ids_(ids) {}
  template <std::ranges::forward_range Range>
    requires std::integral<std::ranges::range_value_t<Range>>
  StreamIds(const Range& ids) : ids_(std::ranges::begin(ids), std::ranges::end(ids)) {}

  const std::vector<StreamId>& list() const { return ids_; }

 private:
  std::vector<StreamId> ids_;
};

}  // namespace detail

/// What came of an action. Its arrays take whatever `Values` does. They keep a copy of a temporary,
/// and refer to anything else until `observe` has read it.
struct Outcome {
  double reward = 0;
  /// The true next observation, at an episode's end too. After a termination it need not be finite.
  detail::KeptValues next_observation{};
  bool terminated = false;
  bool truncated = false;
  /// Needed when the spec is masked, unless the episode terminated.
  detail::KeptValues next_mask{};
};

/// The same for a batch: a value or a row for each stream. Flags that are left out are all false.
struct Outcomes {
  detail::KeptValues rewards{};
  detail::KeptValues next_observations{};
  detail::KeptValues terminated{};
  detail::KeptValues truncated{};
  detail::KeptValues next_masks{};
};

/// Limits on one call of `update`. What it leaves undone, the next call goes on with.
struct UpdateBudget {
  std::optional<std::int64_t> minibatches{};
  /// Learning is done in slices, such as one minibatch. The first slice is always done, so that
  /// learning never stalls, and a further one only if it is likely to fit.
  std::optional<std::chrono::duration<double>> time{};
};

struct SaveOptions {
  /// Without it the file is far smaller, and after `load` learning waits for `warmup_steps` new
  /// steps.
  bool replay = true;
};

/// How an agent protects the policy that it starts from. Both counts start at its first update.
struct FineTuning {
  std::optional<std::int64_t> warmup_steps{};
  std::optional<std::int64_t> hold_steps{};

  bool operator==(const FineTuning&) const = default;

  void fields(Fields& table) {
    table.add(
        "warmup_steps", warmup_steps,
        "Steps in which only the critic learns. Unset: ten rollouts or 5,000 steps of replay, "
        "and at most a fifth of the run.",
        Range::between(0, 1e15));
    table.add(
        "hold_steps", hold_steps,
        "Steps after those, over which a pull toward the first weights fades. Unset: half the run, "
        "and with a replay at least 50,000.",
        Range::between(0, 1e15));
  }
};

class Agent;

namespace detail {

class AgentCore;
class Driver;
const std::shared_ptr<AgentCore>& shared_core(const Agent& agent);
inline AgentCore& core_of(const Agent& agent) { return *shared_core(agent); }

SamplerSpec sampler_spec_of(const Agent& agent);

}  // namespace detail

/// Any algorithm on any backend. `Ppo`, `Dqn` and the rest derive from it and may be moved into it.
/// A call that throws InputError has changed nothing.
///
/// Several threads may call its public functions at once, and a lock runs the calls one at a time.
/// So an `update` holds up the others while it learns; a `BackgroundLearner` does not.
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
  /// The same for several different streams, faster. Each has a row of what goes in, which may also
  /// be flat, and a row of the actions.
  Matrix act_batch(const detail::StreamIds& ids, const Values& observations,
                   const Values& masks = {});
  void observe_batch(const detail::StreamIds& ids, const Outcomes& outcomes);

  /// For a player of a game, whose reward may come long after its action. It answers the player's
  /// previous action, if there is one, with this observation and the rewards added since. Then it
  /// acts.
  Action take_turn(StreamId player, const Values& observation, const Values& mask = {});
  /// The same for several players who move at once, with rows as for `act_batch`.
  Matrix take_turns(const detail::StreamIds& players, const Values& observations,
                    const Values& masks = {});
  /// Adds to the reward of each player's open action. A player without one is refused.
  void add_reward(const detail::StreamIds& players, double reward);
  /// The game is over: each player's open action gets its rewards, and is its episode's last. It
  /// passes over a player who has not moved. For a game that is cut short, call `observe_for`.
  void finish(const detail::StreamIds& players);
  /// Whether the stream has an action that has not been answered.
  bool has_open_action(StreamId stream) const;

  /// For an `Imitator`: the action to learn in that state. Call it at each step, and `finish` when
  /// the episode ends. It returns the action that the imitator would have taken.
  Action demonstrate(const Values& observation, const Values& action, const Values& mask = {}) {
    return demonstrate_for(0, observation, action, mask);
  }
  Action demonstrate_for(StreamId stream, const Values& observation, const Values& action,
                         const Values& mask = {});

  /// Abandons a stream's episode: its finished steps are kept, and an unanswered action is dropped.
  void end(StreamId stream = 0);
  void end_all();
  /// Abandons a stream's episode and forgets its steps, for one that you know was broken. Call it
  /// in place of the `observe` that would end the episode. It returns false, and does nothing, if
  /// the stream is not in an episode.
  ///
  /// It cannot take back updates that have already used those steps, what the steps added to the
  /// normalisers' statistics, or their place in `steps()` and the schedules.
  bool discard(StreamId stream = 0);

  /// Does the learning that is due, and returns the number of minibatches that took. However a
  /// budget slices a round of updates, it ends in the same weights, and acting takes them up whole.
  /// With a `BackgroundLearner` it only counts that learner's minibatches since the last call.
  std::int64_t update(const UpdateBudget& budget = {});
  /// Whether `update` has anything to do.
  bool update_due() const;

  /// A copy of the deterministic policy, as of the last round that is complete.
  Policy policy() const;

  /// The `observations` of a `NetworkInput` for the networks of `model()`: packed together with the
  /// masks, and normalised if the options say so. Each row takes `history_len` observations, oldest
  /// first, and a masked spec needs a mask for every observation.
  Matrix network_input(const Values& observations, const Values& masks = {}) const;

  /// Writes a checkpoint of all that the agent has learned and holds, open episodes included. It
  /// replaces the file in one step, so that a failed save leaves the old one whole.
  void save(const std::filesystem::path& path, const SaveOptions& options = {}) const;
  /// Goes on exactly where an agent with the same options left off, on any backend and device. If
  /// your simulator starts afresh, call `end_all` next.
  void load(const std::filesystem::path& path);
  /// Before the first action: takes the weights and the normalisation of a policy with the same
  /// spaces and layers. Critics, optimizers and exploration start as usual. From an `Imitator`'s
  /// policy it also takes the deviations, and goes on with the default `FineTuning`.
  void start_from(const Policy& policy);
  /// The same for a policy from before sensors or actions were added or removed. Fields are matched
  /// by name, and a new observation field has no effect until the agent has learned. It returns a
  /// sentence each on what was kept, added and removed.
  std::string adapt_from(const Policy& policy);
  /// After either of those, for any policy. It needs an algorithm with a critic.
  void set_fine_tuning(const FineTuning& options);

  /// Without a sink, nothing is logged.
  void set_log(LogSink sink);

  const EnvironmentSpec& spec() const;
  /// Environment steps observed.
  std::int64_t steps() const;
  /// Minibatches learned from.
  std::int64_t updates() const;
  /// Streams that are in an episode.
  std::int64_t open_streams() const;
  /// Diagnostics such as "train/loss", as means over the latest round of updates.
  Metrics metrics() const;

 protected:
  // For `AgentOf`.
  Agent(std::shared_ptr<detail::Driver> driver, detail::SamplerSpec sampler);
  void* algorithm() const;

 private:
  friend const std::shared_ptr<detail::AgentCore>& detail::shared_core(const Agent& agent);
  detail::AgentCore& core() const { return detail::core_of(*this); }

  // Shared with a BackgroundLearner, which may outlive it.
  std::shared_ptr<detail::AgentCore> core_;
};

}  // namespace tandem
