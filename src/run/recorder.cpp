#include "run/recorder.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "metrics/info_means.hpp"

namespace tandem::detail {
namespace {

/// As in Stable-Baselines3.
constexpr std::ptrdiff_t episode_window = 100;

double recent_mean(const std::vector<double>& values) {
  const std::ptrdiff_t count = std::min(std::ssize(values), episode_window);
  return std::accumulate(values.end() - count, values.end(), 0.0) / static_cast<double>(count);
}

/// Keeps at least the window, and drops older values only now and then.
template <class T>
void add_to_window(std::vector<T>& values, const T& value) {
  if (std::ssize(values) >= 2 * episode_window)
    values.erase(values.begin(), values.end() - episode_window);
  values.push_back(value);
}

void set_all(Metrics& row, std::string_view prefix, const Metrics& numbers) {
  for (const auto& [name, value] : numbers) row.set(text(prefix, name), value);
}

}  // namespace

Recorder::Recorder(const Learners& learners, const TrainOptions& options,
                   const CurriculumState& curriculum)
    : learners_(learners),
      options_(options),
      curriculum_(curriculum),
      recorded_at_(learners.steps()),
      recorded_updates_(learners.updates()) {}

void Recorder::open() {
  plan_next();
  if (options_.metrics.folder.empty()) return;
  writer_.emplace(options_.metrics.folder);
  if (options_.resume.empty() && writer_->last_step() > recorded_at_)
    refuse(options_.metrics.folder,
           " holds the metrics of another run; give metrics.folder a new one");
}

void Recorder::plan_next() {
  const std::int64_t every =
      options_.metrics.every.value_or(std::clamp<std::int64_t>(options_.steps / 200, 100, 10'000));
  next_ = (recorded_at_ / every + 1) * every;
}

void Recorder::add(const EpisodeEvent& episode, const Metrics& info) {
  add_to_window(returns_, episode.episode_return);
  add_to_window(lengths_, static_cast<double>(episode.length));
  if (!info.empty()) add_to_window(infos_, info);
}

std::optional<double> Recorder::recent_return() const {
  return returns_.empty() ? std::nullopt : std::optional(recent_mean(returns_));
}

void Recorder::add(const Evaluation& evaluation, const Metrics& info) {
  evaluated_info_ = info;
  evaluated_at_ = learners_.steps();
  owes_start_ = evaluated_at_ == 0;
  evaluated_return_ = evaluation.mean_return;
  evaluated_length_ = evaluation.mean_length;
}

Flow Recorder::record(const Progress& progress, std::int64_t episodes,
                      const std::optional<PlayedEpisodes>& score) {
  const std::int64_t steps = learners_.steps();
  if (!std::exchange(owes_start_, false) && steps <= recorded_at_) return Flow::proceed;
  Metrics row;
  if (!returns_.empty()) {
    row.set("rollout/ep_rew_mean", recent_mean(returns_));
    row.set("rollout/ep_len_mean", recent_mean(lengths_));
  }
  InfoMeans reported;
  for (const Metrics& info : std::span(infos_).last(std::min(std::ssize(infos_), episode_window)))
    reported.add(info);
  set_all(row, "rollout/", reported.means());
  curriculum_.log(row);
  if (evaluated_at_ == steps) {
    row.set("eval/mean_reward", evaluated_return_);
    row.set("eval/mean_ep_length", evaluated_length_);
    set_all(row, "eval/", evaluated_info_);
  }
  if (const auto bad = progress.metrics.find(bad_episodes_metric))
    row.set(bad_episodes_metric, *bad);
  if (score) {
    row.set("eval/final_reward", score->result.mean_return);
    set_all(row, final_info_prefix, score->info);
  }
  row.set("time/fps", static_cast<double>(progress.steps) / std::max(progress.seconds, 1e-9));
  row.set("time/time_elapsed", progress.seconds);
  row.set("time/episodes", static_cast<double>(episodes));
  if (learners_.updates() > recorded_updates_) {
    row.set("train/n_updates", static_cast<double>(learners_.updates()));
    for (const auto& [name, value] : progress.metrics) row.set(name, value);
  }
  const Flow flow = options_.on_metrics({steps, row});
  rewind();
  // A run that is resumed from step 0 may have this row already.
  if (writer_ && (steps > 0 || !writer_->last_step())) writer_->write(steps, row);
  recorded_at_ = steps;
  recorded_updates_ = learners_.updates();
  plan_next();
  return flow;
}

// Not before there is something to write, so that a resume which fails at once loses no row.
void Recorder::rewind() {
  if (writer_ && !rewound_ && !options_.resume.empty()) writer_->rewind(recorded_at_);
  rewound_ = true;
}

void Recorder::sync() {
  if (writer_) writer_->sync();
}

void Recorder::close() {
  rewind();
  sync();
}

void Recorder::persist(Archive& archive) {
  archive.add("recorded_at", recorded_at_);
  archive.add("recorded_updates", recorded_updates_);
  archive.sequence("returns", returns_);
  archive.sequence("lengths", lengths_);
  archive.require(returns_.size() == lengths_.size(), "lengths");
  archive.add("evaluated_at", evaluated_at_);
  archive.add("evaluated_return", evaluated_return_);
  archive.add("evaluated_length", evaluated_length_);
  if (archive.lacks("evaluated_info")) return;
  archive.add("evaluated_info", evaluated_info_);
  archive.list("infos", infos_, [&](Metrics& info) { archive.add("numbers", info); });
}

}  // namespace tandem::detail
