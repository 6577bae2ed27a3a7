#include "run/distributed_run.hpp"

#include "platform/system.hpp"
#include "policy/policy_spec_json.hpp"
#include "run/train_options.hpp"

namespace tandem::detail {
namespace {

/// All that has to be the same on every rank. Threads, the backend and the device may differ.
Json description_of(const SamplerSpec& spec, const TrainOptions& options) {
  JsonWriter writer;
  Curriculum curriculum = options.curriculum;
  writer.add("curriculum", curriculum, {});
  if (spec.options) spec.options(writer);
  Json all = writer.document();
  all["steps"] = options.steps;
  all["max_bad_episodes"] = options.max_bad_episodes;
  all["environments"] = options.environments ? Json(*options.environments) : Json();
  all["policy"] = parse_json(write_policy_spec(spec.policy).json, "the spec");
  return all;
}

/// Rank 0 warns, for all, of threads that the launcher or MPI does not provide for.
void check_threads(ProcessGroup& group, AgentCore* agent, std::int64_t threads) {
  std::array<double, 2> ranks{threads > usable_cores() ? 1.0 : 0.0,
                              group.transport().allows_this_thread(threads > 1) ? 0.0 : 1.0};
  group.all_reduce(ranks);
  if (group.rank() != 0) return;
  if (ranks[0] > 0)
    agent->log().write(LogLevel::warning, ranks[0], " of ", group.size(),
                       " ranks have more threads than cores to run them on. The launcher may have "
                       "bound each rank to one core: give Open MPI --bind-to none or --map-by "
                       "slot:PE=N, and srun --cpus-per-task=N");
  if (ranks[1] > 0)
    agent->log().write(LogLevel::warning, "on ", ranks[1], " of ", group.size(),
                       " ranks, MPI has not granted the thread level that this run needs, and may "
                       "misbehave; ask MPI_Init_thread for MPI_THREAD_SERIALIZED");
}

/// Rank 0's result becomes everyone's.
void share_result(ProcessGroup& group, const SamplerSpec& spec,
                  std::optional<TrainResult>& result) {
  ActingNetwork scratch = make_acting_network(spec);
  if (result) scratch.become(result->policy);
  group.broadcast([&](Archive& archive) {
    archive.add("policy", scratch);
    if (!result) result = TrainResult{.policy = scratch.policy()};
    for (std::int64_t* count : {&result->steps, &result->updates, &result->episodes})
      archive.add("count", *count);
    archive.add("train_seconds", result->train_seconds);
    archive.add("stopped", result->stopped);
    if (!archive.flag("scored", result->score.has_value())) return;
    Evaluation& score = result->score ? *result->score : result->score.emplace();
    for (double* figure : {&score.mean_return, &score.std_return, &score.mean_length})
      archive.add("figure", *figure);
    archive.sequence("returns", score.returns);
    archive.add("cut_off", score.cut_off);
  });
}

void serve(const SamplerSpec& spec, AgentCore* agent, const EnvironmentSource& source,
           const TrainOptions& options) {
  ThreadPool threads(options.threads);
  EnvironmentPool pool(spec.policy, source, {.seed = spec.seed});
  CurriculumState curriculum(options.curriculum);
  const RankContext context(process_group_of(*options.ranks), spec.schedule,
                            rollout_options(options, curriculum), pool, threads, nullptr);
  spec.schedule.on_policy ? serve_as_replica(*agent, context) : serve_as_sampler(spec, context);
}

}  // namespace

ProcessGroup* process_group_in(const TrainOptions& options) {
  return options.ranks != nullptr && options.ranks->size() > 1 ? &process_group_of(*options.ranks)
                                                               : nullptr;
}

TrainResult train_together(const SamplerSpec& spec, AgentCore* agent,
                           const EnvironmentSource& source, const TrainOptions& options,
                           const std::function<TrainResult()>& lead) {
  ProcessGroup& group = process_group_of(*options.ranks);
  std::optional<TrainResult> result;
  group.watch(options.interrupt);
  try {
    group.together([&] {
      require_ready(agent, options);
      group.require_same(description_of(spec, options));
      check_threads(group, agent, options.threads);
      if (group.rank() == 0) {
        result = lead();
        exchange_command(group, 0);
      } else {
        serve(spec, agent, source, options);
      }
      share_result(group, spec, result);
    });
  } catch (...) {
    group.stop_watching();
    throw;
  }
  group.stop_watching();
  return *std::move(result);
}

}  // namespace tandem::detail
