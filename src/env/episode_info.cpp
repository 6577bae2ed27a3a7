#include "tandem/env/episode_info.hpp"

#include <algorithm>
#include <array>

#include "tandem/core/detail/limits.hpp"

namespace tandem {
namespace {

/// These follow "rollout/" or "eval/" in the metrics already.
constexpr auto taken_names = std::to_array<std::string_view>(
    {"ep_rew_mean", "ep_len_mean", "bad_episodes", "exploration_rate", "mean_reward",
     "mean_ep_length", "final_reward"});

}  // namespace

std::size_t EpisodeInfo::find_or_add(std::string_view name) {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found != entries_.end()) return found - entries_.begin();
  if (name.empty() || std::ranges::any_of(name, [](unsigned char letter) { return letter < ' '; }))
    detail::refuse("each number that the environment reports needs a name of one line");
  if (std::ranges::count(taken_names, name) > 0)
    detail::refuse("the environment reports '", name,
                   "', which is the name of one of Tandem's own metrics; choose another");
  if (std::ssize(entries_) >= detail::limits::reported_numbers)
    detail::refuse("the environment reports over ", detail::limits::reported_numbers,
                   " names, such as '", name, "'; use the same names in every episode");
  entries_.push_back({.name = std::string(name)});
  return entries_.size() - 1;
}

void EpisodeInfo::add(const EpisodeInfo& later) {
  for (const Entry& one : later.entries_) {
    if (one.reported) one.summed ? sum(one.name, one.value) : last(one.name, one.value);
  }
}

Metrics EpisodeInfo::numbers() const {
  Metrics all;
  for (const Entry& one : entries_) {
    if (one.reported) all.set(one.name, one.value);
  }
  return all;
}

void EpisodeInfo::persist(detail::Archive& archive) {
  Metrics all = numbers();
  archive.add("numbers", all);
  if (!archive.loading()) return;
  clear();
  for (const auto& [name, value] : all) last(name, value);
}

}  // namespace tandem
