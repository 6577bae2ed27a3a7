#include "run/distributed_run.hpp"

#include <numeric>

#include "policy/policy_spec_json.hpp"

namespace tandem::detail {
namespace {

/// All that has to be the same on every rank. Threads, the backend and the device may differ.
Json description_of(const SamplerSpec& recipe, const TrainOptions& options) {
  JsonWriter writer;
  if (recipe.options) recipe.options(writer);
  Json all = writer.document();
  all["steps"] = options.steps;
  all["environments"] = options.environments ? Json(*options.environments) : Json();
  all["policy"] = parse_json(write_policy_spec(recipe.policy), "the spec");
  return all;
}

Index call_order(ProcessGroup& group, Index stretch) {
  auto told = static_cast<double>(stretch);
  group.sum({&told, 1});
  return static_cast<Index>(told);
}

/// Rank 0's result becomes everyone's.
void share_result(ProcessGroup& group, const SamplerSpec& recipe,
                  std::optional<TrainResult>& result) {
  Actor medium = make_acting_network(recipe);
  if (result) medium.adopt(result->policy);
  group.share([&](Archive& archive) {
    archive.add("policy", medium);
    if (!result) result = TrainResult{.policy = medium.policy()};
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

void serve(const SamplerSpec& recipe, AgentCore* agent, const EnvironmentSource& source,
           const TrainOptions& options) {
  ThreadPool team(options.threads);
  EnvironmentPool pool(recipe.policy, source);
  const RankContext context(recipe, options, pool, team, nullptr);
  recipe.cadence.lockstep ? serve_as_replica(*agent, context) : serve_as_sampler(recipe, context);
}

}  // namespace

ProcessGroup* process_group_in(const TrainOptions& options) {
  return options.ranks != nullptr && options.ranks->size() > 1 ? &process_group_of(*options.ranks)
                                                               : nullptr;
}

RankContext::RankContext(const SamplerSpec& recipe, const TrainOptions& options,
                         EnvironmentPool& pool, ThreadPool& team, AgentCore* leader)
    : group(process_group_of(*options.ranks)) {
  if (options.samplers > 0) refuse("a distributed run samples on its ranks; leave 'samplers' out");
  const Index idle = recipe.cadence.lockstep ? 0 : 1;
  const Index players = group.size() - idle;
  if (const Index place = group.rank() - idle; place >= 0) {
    std::optional<Index> share = options.environments;
    if (share) share = std::max<Index>(1, (*share + players - 1 - place) / players);
    batch = &pool.join(pool.split(share, options.threads), team);
  }
  const std::vector<double> sizes =
      group.each(batch != nullptr ? static_cast<double>(batch->size()) : 0);
  stepping.first =
      static_cast<Index>(std::accumulate(sizes.begin(), sizes.begin() + group.rank(), 0.0));
  environments = static_cast<Index>(std::accumulate(sizes.begin(), sizes.end(), 0.0));

  if (leader != nullptr) {
    stepping = stepper_options(*leader, options);
    source = leader->new_sources(group.size());
  }
  group.share([&](Archive& archive) {
    archive.add("seed", stepping.seed);
    archive.add("detailed", stepping.detailed);
    archive.add("source", source);
  });
  source += static_cast<std::uint32_t>(group.rank());
}

Index RankContext::order(Index stretch) const { return call_order(group, stretch); }

TrainResult train_together(const SamplerSpec& recipe, AgentCore* agent,
                           const EnvironmentSource& source, const TrainOptions& options,
                           const std::function<TrainResult()>& lead) {
  ProcessGroup& group = process_group_of(*options.ranks);
  std::optional<TrainResult> result;
  group.watch(options.interrupt);
  try {
    group.together([&] {
      require_ready(agent, options);
      group.require_same(description_of(recipe, options));
      if (group.rank() == 0) {
        result = lead();
        call_order(group, 0);
      } else {
        serve(recipe, agent, source, options);
      }
      share_result(group, recipe, result);
    });
  } catch (...) {
    group.stop_watching();
    throw;
  }
  group.stop_watching();
  return *std::move(result);
}

}  // namespace tandem::detail
