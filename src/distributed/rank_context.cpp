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
  const Index place = group.rank() - only_learning;
  std::optional<Index> share = options.environments;
  if (share) share = std::max<Index>(1, (*share + collecting - 1 - place) / collecting);
  const std::vector<double> sizes = group.all_gather(
      place >= 0 ? static_cast<double>(pool.count_for(share, options.threads)) : 0);
  stepping.first =
      static_cast<Index>(std::accumulate(sizes.begin(), sizes.begin() + group.rank(), 0.0));
  environments = static_cast<Index>(std::accumulate(sizes.begin(), sizes.end(), 0.0));
  pool.number_from(stepping.first);
  if (place >= 0) batch = &pool.join(pool.split(share, options.threads), threads);

  stepping.max_bad_episodes = options.max_bad_episodes;
  stepping.curriculum = options.curriculum;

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
