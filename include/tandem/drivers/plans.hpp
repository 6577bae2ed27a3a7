#pragma once

// A plan says how an algorithm wants its experience, and so picks the driver that feeds it. Each
// plan names the `Batch` that the algorithm's `update` takes, and the `Result` that it returns.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "tandem/core/flow.hpp"
#include "tandem/drivers/batches.hpp"
#include "tandem/memory/replay.hpp"
#include "tandem/memory/transitions.hpp"
#include "tandem/models/q_model.hpp"

namespace tandem {

/// One update on each rollout, whole and in order, as in A2C and IMPALA.
struct RolloutPlan {
  using Batch = RolloutBatch;
  using Result = void;

  /// Over all environments together.
  std::int64_t rollout_steps = 0;
  /// Cuts an environment's steps into segments of at most this many. Unset: only the end of an
  /// episode or of the rollout cuts them.
  std::optional<std::int64_t> segment_steps{};
  /// Unset: acting waits for each update. Set it if the update corrects for steps of older weights,
  /// which needs `segment_steps`. Further threads and ranks then act ahead of the learner, and
  /// without them the acting weights stay this many updates behind.
  std::optional<std::int64_t> policy_lag{};
};

/// Several epochs of shuffled minibatches over each rollout, as in PPO. Before them the driver asks
/// the algorithm's `values` for every row, and hands the whole rollout to its `prepare`.
struct EpochPlan {
  using Batch = Minibatch;
  /// `Flow::stop` skips the rest of this rollout's minibatches.
  using Result = Flow;

  /// Over all environments together.
  std::int64_t rollout_steps = 0;
  std::int64_t epochs = 1;
  /// The steps in a minibatch.
  std::int64_t batch_size = 0;
  /// A recurrent policy's minibatches are whole sequences of at most this many steps.
  std::int64_t sequence_steps = 32;
  /// False leaves `input.observations` empty, which saves a copy. `PolicyGradientAlgorithm` then
  /// takes them from `in_rollout`, a block at a time.
  bool gather_observations = true;
  /// Whether `values` gives the policy network's last output. That is then kept as the policy acts,
  /// and `values` is asked only for the rows that acting did not see with the current weights.
  bool values_from_acting = false;
};

/// Minibatches drawn from a replay buffer, as in DQN and SAC. The members are the options of the
/// same names.
struct ReplayPlan {
  using Batch = Transitions;
  /// Its `errors` become the priorities, so a prioritised replay needs one for each row.
  using Result = QReport;

  ReplayOptions replay{};
  std::int64_t batch_size = 0;
  std::int64_t warmup_steps = 0;
  std::int64_t update_every = 1;
  std::int64_t updates_per_round = 1;
  std::int64_t n_step = 1;
};

/// Each episode plays the policy with Gaussian noise on its weights, in mirrored pairs, as in
/// evolution strategies. The algorithm's `prepare` turns a generation's returns into fitnesses.
struct PopulationPlan {
  /// The estimated gradient of minus the fitness, in the order of the policy network's `block()`.
  using Batch = std::span<const float>;
  using Result = void;

  /// The episodes in a generation, an even number.
  std::int64_t population = 0;
  /// The deviation of the noise.
  double sigma = 0;
};

/// Minibatches of demonstrated steps, as in behaviour cloning. The exploration strategy is
/// `AwaitDemonstration`, and the members are the `ImitationOptions` of the same names.
struct ImitationPlan {
  using Batch = Examples;
  /// The batch's loss.
  using Result = double;

  std::string data{};
  std::int64_t batch_size = 0;
  std::int64_t sequence_steps = 32;
  double held_out = 0.1;
  std::int64_t patience = 10;
  std::int64_t update_every = 1;
  std::int64_t capacity = 1'000'000;
};

}  // namespace tandem
