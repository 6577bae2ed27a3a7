#include "io/checkpoint_migrations.hpp"

#include <array>

#include "tandem/core/random.hpp"

namespace tandem::detail {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

/// Version 1 named each tensor after the C++ objects that held it. The first prefix that matches is
/// replaced.
constexpr auto version_1_prefixes = std::to_array<Renaming>({
    {"steps", "counters/steps"},
    {"sources", "counters/workers"},
    {"cut_at", "schedule/last_cut"},
    {"backlog", "schedule/backlog"},
    {"pacer/steps", "schedule/round_start"},
    {"pacer/dropped", "schedule/dropped_steps"},
    {"collector/", "episodes/"},
    {"holding", "acting/held"},
    {"lags", "acting/lagged"},
    {"stand_in/", "acting/policy/"},
    {"past", "acting/history/"},

    {"learner/updates", "counters/updates"},
    {"learner/metrics/", "metrics/"},
    {"learner/random/", "random/"},
    {"learner/actor/", "policy/"},
    {"learner/baseline/", "networks/baseline/"},
    {"learner/model/sync/", "target_syncs/target/"},
    {"learner/model/actor_sync/", "target_syncs/target_actor/"},
    {"learner/model/critic_sync", "target_syncs/target_critic"},
    {"learner/model/", "networks/"},
    {"learner/optimizer/", "optimizers/main/"},
    {"learner/actor_optimizer/", "optimizers/actor/"},
    {"learner/critic_optimizer/", "optimizers/critic/"},
    {"learner/alpha_optimizer/", "optimizers/alpha/"},
    {"learner/log_alpha", "parameters/log_alpha"},
    {"learner/critic_updates", "algorithm/critic_updates"},
    {"learner/observation_moments", "normalizers/observations"},
    {"learner/reward_normalizer/", "normalizers/rewards/"},

    {"learner/received", "replay/received_steps"},
    {"learner/emptied_at", "replay/emptied_at"},
    {"learner/owed", "replay/updates_due"},
    {"learner/has_replay", "replay/stored"},
    {"learner/replay/", "replay/buffer/"},

    {"learner/waiting", "rollout/waiting"},
    {"learner/mid_round", "rollout/in_progress"},
    {"learner/rollout", "rollout/segments"},
    {"learner/minibatches/random/", "random/"},
    {"learner/minibatches/", "rollout/minibatches/"},
    {"learner/unvalued_rows", "rollout/unvalued_rows"},
    {"learner/values", "rollout/values"},
    {"learner/advantages", "rollout/advantages"},
    {"learner/returns", "rollout/returns"},

    {"learner/seed", "population/seed"},
    {"learner/episodes", "population/episodes"},
    {"learner/scores", "population/scores"},
    {"learner/scored", "population/scored"},
    {"learner/pair", "population/next_pair"},

    {"run/selection/best/", "run/evaluation/best_policy/"},
    {"run/selection/", "run/evaluation/"},
    {"run/recorder/", "run/metrics/"},
    {"run/fleet/arrangement", "run/layout"},
    {"run/fleet/feed/collector/", "run/workers/episodes/"},
    {"run/fleet/feed/episodes", "run/workers/episode_count"},
    {"run/fleet/feed/", "run/workers/"},
});

/// The same for the ends of names, within any of those.
constexpr auto version_1_suffixes = std::to_array<Renaming>({
    {"/lane", "/slot"},
    {"/source", "/worker"},
    {"/free_lanes", "/free_slots"},
    {"/free_lanes.size", "/free_slots.size"},
    {"/explorer/seed", "/exploration/seed"},
    {"/explorer/generation", "/exploration/generation"},
    {"/explorer/issued", "/exploration/issued"},
});

void from_version_1(ArchiveReader& reader) {
  reader.rename([](std::string name) {
    for (const auto& [from, to] : version_1_prefixes) {
      if (!name.starts_with(from)) continue;
      name.replace(0, from.size(), to);
      break;
    }
    for (const auto& [from, to] : version_1_suffixes) {
      if (name.ends_with(from)) name.replace(name.size() - from.size(), from.size(), to);
    }
    return name;
  });
  // Every algorithm now has random numbers to learn with. IMPALA and evolution strategies had none.
  if (reader.lacks("random")) {
    Random random(derive_seed(reader.peek<std::uint64_t>("seed"), SeedUse::learning));
    reader.insert([&](Archive& archive) { archive.add("random", random); });
  }
  // Counts and flags that version 1 did not keep start at 0.
  const bool has_run = reader.has("run");
  reader.insert([&](Archive& archive) {
    std::int64_t zero = 0;
    archive.add("outliers/frames", zero);
    archive.add("metrics/round_counts.size", zero);
    if (!has_run) return;
    archive.add("run/bad_episodes", zero);
    archive.flag("run/evaluation/endless", false);
  });
}

/// Entry i leads from version i + 1 to version i + 2.
constexpr std::array migrations{&from_version_1};
static_assert(migrations.size() + 1 == checkpoint_format.version);

}  // namespace

CheckpointReader::CheckpointReader(TensorFile& file) : ArchiveReader(file, Contents::everything) {
  for (const auto migrate : std::span(migrations).subspan(file.version() - 1)) migrate(*this);
}

}  // namespace tandem::detail
