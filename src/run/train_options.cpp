#include "run/train_options.hpp"

#include "env/kwargs.hpp"
#include "io/json.hpp"
#include "rollout/games/player_choices.hpp"

namespace tandem {

void EvaluationSchedule::fields(Fields& table) {
  table.add("every", every,
            "Steps between the evaluations that pick the policy to keep; 0 keeps the last. Unset: "
            "a twentieth of the run.",
            Range::at_least(0));
  table.add("episodes", episodes,
            "Episodes in each of those, always from the same starting states.",
            Range::between(1, 1e7));
  table.add("final_episodes", final_episodes, "Fresh episodes that score the kept policy.",
            Range::between(0, 1e7));
  table.add(
      "episode_limit", episode_limit,
      "The step at which an evaluation episode is cut off. At its default, episodes that never "
      "end are cut off sooner, in proportion to the run.",
      Range::at_least(1));
  detail::add_kwargs(table, kwargs,
                     "Parameters in place of env.kwargs and env.curriculum, for these episodes.");
  table.add("best_by", best_by,
            "What picks the best policy: return, length or a reported number. With a minus before "
            "it, less is better. The return breaks ties.");
  table.add("keep", keep, "How many of the latest evaluated policies stay in policies/.",
            Range::at_least(0));
  table.add("temperature", temperature,
            "0 plays the deterministic actions, and 1 samples as in training.",
            Range::between(0, 1e6));
  table.add("animation", animation, "Saves an episode of the kept policy as episode.gif.");
  table.add("opponent", opponent,
            "In a game: a fixed player for the other teams, as in 'players'. The sides alternate.");
  if (every == 0 && (keep > 0 || best_by != EvaluationSchedule().best_by))
    table.refuse("has 'keep' or 'best_by', which need periodic evaluations, but 'every' is 0");
}

void CheckpointOptions::fields(Fields& table) {
  table.add("every", every, "Steps between two checkpoints.", Range::at_least(1));
  table.add("seconds", seconds,
            "The time between two, or longer if saving would take over a twentieth of it.",
            Range::at_least(0));
  table.add("replay", replay,
            "Turn it off for small files. A resumed run then refills its replay.");
}

void MetricsOptions::fields(Fields& table) {
  table.add("every", every,
            "Steps between two rows, besides those of evaluations. Unset: a 200th of the run, from "
            "100 to 10,000.",
            Range::between(1, 1e18));
}

void TrainOptions::fields(Fields& table) {
  table.add("steps", steps,
            "Environment steps, over all environments together. In a game, the learners' actions.",
            Range::between(1, 1e18));
  table.add(
      "environments", environments,
      "Copies of the environment that step together. Unset: one for each thread that steps them.",
      Range::between(1, 1e6));
  table.add("threads", threads, "The most threads to use, the learner's included.",
            Range::between(1, 4096));
  table.add("samplers", samplers,
            "How many of the threads act ahead of the learner, which suits slow environments and "
            "is not repeatable. "
            "Unset: all but one for impala, and otherwise none.",
            Range::at_least(0));
  table.add("evaluation", evaluation, "Unset: no evaluation, and the last policy is kept.");
  table.add("checkpoint", checkpoint, "When the run is saved, besides at its start and its end.");
  table.add("metrics", metrics, "When a row of metrics is written.");
  table.add("max_bad_episodes", max_bad_episodes,
            "Up to this many episodes that give a value which is not finite, in training and in "
            "evaluation, are cut off and counted. One more ends the run.",
            Range::at_least(0));
  detail::add_players(table, players);
  table.add("share_policies", share_policies,
            "In a game: whether the other players share a policy where their spaces are equal.");
  table.add("self_play", self_play, "In a game: trains against a pool of past versions.");
  if (samplers >= threads)
    table.refuse(detail::text("has ", *samplers, " samplers, which with the learner need ",
                              *samplers + 1, " threads, not ", threads));
}

namespace detail {

std::int64_t evaluation_interval(const TrainOptions& options) {
  constexpr std::int64_t usual_count = 20;
  if (!options.evaluation) return 0;
  return options.evaluation->every.value_or(std::max<std::int64_t>(1, options.steps / usual_count));
}

RolloutOptions rollout_options(const TrainOptions& options, CurriculumState& curriculum) {
  return {.environments = options.environments,
          .threads = options.threads,
          .samplers = options.samplers,
          .record_steps = static_cast<bool>(options.on_step),
          .max_bad_episodes = options.max_bad_episodes,
          .interrupt = options.interrupt,
          .curriculum = curriculum.empty() ? nullptr : &curriculum,
          .teacher = options.teacher ? &*options.teacher : nullptr,
          .guided_steps = options.steps / 10};
}

void warn_of_idle_options(AgentCore& agent, const TrainOptions& options, const RunShape& shape) {
  const Json own = parse_json(options_as_json(agent.spec().options), "the options");
  const auto count = [&](const char* key) -> std::int64_t {
    return own.contains(key) && own[key].is_number_integer() ? own[key].get<std::int64_t>() : 0;
  };
  const auto warn = [&](const char* key, std::int64_t value, const auto&... why) {
    agent.log().warn_once(key, key, " is ", value, ", but ", why...);
  };
  if (options.samplers > shape.samplers)
    warn("samplers", *options.samplers, "there are environments for only ", shape.samplers,
         "; pass a factory, and as many environments as samplers");
  if (options.environments && *options.environments < shape.environments)
    warn("environments", *options.environments, "each rank that collects needs one, which makes ",
         shape.environments);
  if (shape.samplers > 0 && count("policy_lag") > 1)
    warn("policy_lag", count("policy_lag"),
         "it has no effect with sampler threads or ranks, whose speed decides the lag");
  if (!agent.schedule().fixed_rounds()) return;
  const Index each = (agent.schedule().round_steps - 1) / shape.environments + 1;
  if (count("sequence_steps") > each)
    warn("sequence_steps", count("sequence_steps"), "a rollout has only ", each,
         " steps of each environment; raise rollout_steps, or use fewer environments");
  if (count("batch_size") > each * shape.environments)
    warn("batch_size", count("batch_size"), "a rollout has only ", each * shape.environments,
         " steps; raise rollout_steps");
}

void require_fitting_source(const Learners& learners, const EnvironmentSource& source,
                            const TrainOptions& options) {
  const Driver& driver = learners.first().driver();
  const bool has_environment = source.given != nullptr || source.factory;
  if (!has_environment && options.teacher)
    refuse("a teacher labels the states of an environment, so give one; spaces are not enough");
  if (!has_environment && !driver.offline())
    refuse(
        "train needs an environment, unless the agent learns from a file alone: an Imitator with ",
        "data, or a replay with a demonstration_share of 1");
  if (!has_environment && options.evaluation) refuse("evaluation needs an environment");
  if (options.teacher.has_value() != (driver.imitates() && !driver.offline()))
    refuse(options.teacher ? "a teacher needs an Imitator that has no data"
                           : "an Imitator needs data or a teacher to train with");
  if (!driver.offline() && !options.teacher) return;
  const char* kind = options.teacher ? "a teacher" : "learning from a file alone";
  if (options.samplers > 0 || (options.ranks != nullptr && options.ranks->size() > 1))
    refuse(kind, " does not work with ", options.samplers > 0 ? "samplers" : "several ranks");
  if (learners.size() > 1 || options.self_play || (options.teacher && makes_games(source.factory)))
    refuse(kind, " does not work with ",
           options.teacher ? "a game" : "several learners or self_play");
}

void require_ready(AgentCore* agent, const TrainOptions& options) {
  TrainOptions copy = validated(options);
  FieldVisitor().add("stop_after", copy.stop_after, {}, Range::at_least(0));
  FieldVisitor().add("curriculum", copy.curriculum, {});
  if (options.evaluation && (options.evaluation->keep > 0 || options.evaluation->animation) &&
      options.policies.folder.empty() && (options.ranks == nullptr || options.ranks->rank() == 0))
    refuse("evaluation.keep and evaluation.animation need a place; set policies.folder");
  if (options.on_evaluation && evaluation_interval(options) == 0)
    refuse(
        "on_evaluation would never be called; turn periodic evaluation on, as with "
        ".evaluation = tandem::EvaluationSchedule()");
  if (agent != nullptr) agent->lock_learner("train");
}

}  // namespace detail
}  // namespace tandem
