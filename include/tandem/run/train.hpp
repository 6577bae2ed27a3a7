#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "tandem/agent/agent.hpp"
#include "tandem/distributed/ranks.hpp"
#include "tandem/env/detail/source.hpp"
#include "tandem/rollout/players.hpp"
#include "tandem/rollout/teacher.hpp"
#include "tandem/run/callbacks.hpp"
#include "tandem/run/evaluate.hpp"

namespace tandem {

/// Episodes during and after training, which never change what is learned. `fields` says what each
/// member does.
struct EvaluationSchedule {
  std::optional<std::int64_t> every{};
  std::int64_t episodes = 20;
  std::int64_t final_episodes = 200;
  std::int64_t episode_limit = 100'000;
  /// A JSON object.
  std::string kwargs = "{}";
  std::string best_by = "return";
  std::int64_t keep = 0;
  double temperature = 0;
  bool animation = false;
  std::optional<PlayerChoice> opponent{};

  void fields(Fields& table);
};

/// A run with a `path` is saved there at its start, as it goes, at its end, and when it fails.
struct CheckpointOptions {
  std::filesystem::path path{};
  std::optional<std::int64_t> every{};
  std::optional<double> seconds = 60;
  bool replay = true;

  void fields(Fields& table);
};

/// A run with a `folder` writes metrics.csv and TensorBoard's events there.
struct MetricsOptions {
  std::filesystem::path folder{};
  std::optional<std::int64_t> every{};

  void fields(Fields& table);
};

/// A run with a `folder` saves policies there as it goes: the best as policy.safetensors, the
/// latest as latest.safetensors, and those of `evaluation.keep` in policies/. Any animation is
/// episode.gif. Of several learners, each file's name starts with its learner's and a dot.
struct PolicyFileOptions {
  std::filesystem::path folder{};
  /// For `Policy::set_environment`.
  std::string environment{};
};

/// `fields` says what each member does.
struct TrainOptions {
  std::int64_t steps = 0;
  std::optional<std::int64_t> environments{};
  std::int64_t threads = 1;
  std::optional<std::int64_t> samplers{};
  /// Off until set, as in `.evaluation = EvaluationSchedule{.every = 1000}`.
  std::optional<EvaluationSchedule> evaluation{};
  CheckpointOptions checkpoint{};
  MetricsOptions metrics{};

  /// A checkpoint to go on from. `steps` and every count are then those of the whole run.
  std::filesystem::path resume{};
  /// Pauses the run at the first batched step at or past this one.
  std::optional<std::int64_t> stop_after{};
  /// Pauses it after the current step or minibatch, with no further evaluation, once another thread
  /// or a signal handler has set this.
  const std::atomic<bool>* interrupt = nullptr;
  /// Spreads the run over these. Each calls `train` with a like agent and gets the same result, but
  /// only rank 0 evaluates, writes files and has callbacks called, and only its agent is the
  /// trained one.
  Ranks* ranks = nullptr;
  /// About how often `on_progress` is called.
  double progress_seconds = 1;

  /// Once before the first step, after any resume.
  ///
  /// Callbacks run on the caller's thread. After one returns `Flow::stop`, the run ends as if it
  /// had reached its steps: the callbacks still run for the rest of the current batch, and the
  /// learning that is due is done.
  Callback<Progress> on_start{};
  Callback<StepEvent> on_step{};
  Callback<EpisodeEvent> on_episode{};
  Callback<UpdateEvent> on_update{};
  /// Save the best policy here, and a failed run cannot lose it.
  Callback<EvaluationEvent> on_evaluation{};
  Callback<MetricsEvent> on_metrics{};
  /// About every `progress_seconds`, and once at the end. During a long evaluation its metrics also
  /// have "eval/episodes_played" and "eval/steps_played".
  Callback<Progress> on_progress{};
  Callback<CheckpointEvent> on_checkpoint{};

  std::int64_t max_bad_episodes = 0;
  /// A config has it as `env.curriculum`.
  Curriculum curriculum{};
  PolicyFileOptions policies{};
  /// After `on_episode`.
  Callback<EpisodeInfoEvent> on_episode_info{};

  // These three are for games.
  std::map<std::string, PlayerChoice> players{};
  bool share_policies = true;
  std::optional<SelfPlayOptions> self_play{};

  /// For an `Imitator`. Any curriculum is then played at its end.
  std::optional<Teacher> teacher{};

  void fields(Fields& table);
};

/// What a run came to.
struct TrainResult {
  /// The best of the periodic evaluations, or the last policy when there were none.
  Policy policy;
  /// Its returns on fresh episodes, which played no part in choosing it.
  std::optional<Evaluation> score{};
  /// Of this call of `train`, and of those that it resumed.
  std::int64_t steps = 0;
  std::int64_t updates = 0;
  std::int64_t episodes = 0;
  /// Without evaluation and checkpoints.
  double train_seconds = 0;
  /// Whether it did not reach its steps, for any reason: a callback, `stop_after` or `interrupt`.
  bool stopped = false;
};

/// What a run with several agents came to.
struct MultiAgentResult {
  /// Its `policy` is the first agent's.
  TrainResult run;
  /// The kept policies, by their agents' names.
  std::map<std::string, Policy> policies{};
};

namespace detail {

TrainResult run_training(Agent& agent, const EnvironmentSource& source,
                         const TrainOptions& options);
MultiAgentResult run_training(std::map<std::string, Agent>& agents, const EnvironmentSource& source,
                              const TrainOptions& options);

}  // namespace detail

/// Acts, observes and updates for `options.steps` steps, rounded up to a whole batch. An episode
/// still open at the end is abandoned, and a further call goes on learning from new ones.
///
/// `source` is one of these:
///
/// - An `Environment`. It is stepped alone, and evaluated between its episodes. If the options ask
///   for more than one instance can do, plain data is copied, once a short trial has shown that the
///   copies share no state. Anything else needs a factory.
/// - An `EnvironmentFactory`, which is called on the caller's thread for as many as are needed.
/// - An `EnvironmentBatch`.
/// - A factory of a `MultiAgentEnvironment`. The agent plays every player for whom `players` makes
///   no other choice.
template <class Source>
TrainResult train(Agent& agent, Source&& source, const TrainOptions& options) {
  return detail::run_training(agent, detail::source_of(std::forward<Source>(source)), options);
}

/// For an agent that learns from a file alone, whose steps are its rounds of updates. It may also
/// be given an environment, which then only evaluates it.
inline TrainResult train(Agent& agent, const TrainOptions& options) {
  return detail::run_training(agent, {}, options);
}

/// Trains several agents in one game. Unless `players` names its learner, a player goes to the
/// agent that is named after it or its team, or else to the only one with its spaces.
template <class Source>
MultiAgentResult train(std::map<std::string, Agent>& agents, Source&& source,
                       const TrainOptions& options) {
  return detail::run_training(agents, detail::source_of(std::forward<Source>(source)), options);
}

}  // namespace tandem
