#include "distributed/rank_context.hpp"

#include <numeric>

namespace tandem::detail {

RankContext::RankContext(ProcessGroup& ranks, const UpdateSchedule& schedule,
                         const RolloutOptions& options, EnvironmentPool& pool, ThreadPool& threads,
                         AgentCore* leader)
    : group(ranks) {
  if (options.samplers > 0) refuse("a distributed run samples on its ranks; leave 'samplers' out");
  const Index only_learning = schedule.on_policy ? 0 : 1;
  const Index collecting = group.size() - only_learning;
  if (const Index place = group.rank() - only_learning; place >= 0) {
    std::optional<Index> share = options.environments;
    if (share) share = std::max<Index>(1, (*share + collecting - 1 - place) / collecting);
    batch = &pool.join(pool.split(share, options.threads), threads);
  }
  const std::vector<double> sizes =
      group.all_gather(batch != nullptr ? static_cast<double>(batch->size()) : 0);
  stepping.first =
      static_cast<Index>(std::accumulate(sizes.begin(), sizes.begin() + group.rank(), 0.0));
  environments = static_cast<Index>(std::accumulate(sizes.begin(), sizes.end(), 0.0));

  stepping.max_bad_episodes = options.max_bad_episodes;

  if (leader != nullptr) {
    stepping = stepper_options(*leader, options);
    worker = leader->new_workers(group.size());
  }
  group.broadcast([&](Archive& archive) {
    archive.add("seed", stepping.seed);
    archive.add("record_steps", stepping.record_steps);
    archive.add("worker", worker);
  });
  worker += static_cast<std::uint32_t>(group.rank());
}

Index exchange_command(ProcessGroup& group, Index steps) {
  auto value = static_cast<double>(steps);
  group.all_reduce({&value, 1});
  return static_cast<Index>(value);
}

}  // namespace tandem::detail
