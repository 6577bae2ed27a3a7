#include "drivers/example_store.hpp"

#include "core/legal_action.hpp"
#include "models/observation_statistics.hpp"

namespace tandem::detail {

ExampleStore::ExampleStore(RowLayout layout, Index state_size, Index sequence_steps)
    : layout_(std::move(layout)),
      state_size_(state_size),
      stretch_steps_(state_size > 0 ? sequence_steps : 1) {}

void ExampleStore::list(std::int64_t episode, Index time) {
  Held& held = episodes_.at(episode);
  const Index first = time - time % stretch_steps_;
  if (held.steps[time].action.empty() || std::exchange(held.latest, first) == first) return;
  ++held.listed;
  stretches_.push_back({episode, first});
}

void ExampleStore::add(StoredEpisode episode) {
  const Index steps = episode.size();
  episodes_.emplace(++newest_, Held{std::move(episode)});
  for (Index time = 0; time < steps; ++time) list(newest_, time);
}

void ExampleStore::add(const Segment& segment, Index time) {
  // An episode is freed only as a whole, so an endless one is stored in parts.
  constexpr Index longest = 4096;
  const std::span<const float> record = segment.records.row(time);
  const std::span<const float> row = segment.observations.row(time);
  const bool shown = record.back() != 0;
  const bool starts = segment.head.starts && time == 0;
  std::int64_t& open = open_.at(segment.head.slot);
  if (starts || !episodes_.contains(open) || episodes_.at(open).steps.size() >= longest) {
    open = shown ? ++newest_ : 0;
    if (!shown) return;
    StoredEpisode& fresh =
        episodes_.emplace(open, Held{StoredEpisode(layout_)}).first->second.steps;
    for (Index i = 0; !starts && i + 1 < layout_.history(); ++i)
      fresh.add({row.subspan(i * layout_.frame_width(), layout_.frame_width())});
  }
  StoredEpisode& steps = episodes_.at(open).steps;
  steps.add({row.last(layout_.frame_width()), record.first(shown ? record.size() - 1 : 0)});
  list(open, steps.size() - 1);
  if (segment.head.ends) steps.shrink();
}

void ExampleStore::limit(std::int64_t steps) {
  for (; size() > std::max<Index>(steps / stretch_steps_, 1); stretches_.pop_front()) {
    const std::int64_t episode = stretches_.front().episode;
    if (--episodes_.at(episode).listed == 0) episodes_.erase(episode);
  }
}

void ExampleStore::clear() {
  episodes_.clear();
  stretches_.clear();
  open_ = {};
}

void ExampleStore::begin_batch() {
  observations_.resize(0, layout_.width());
  actions_.resize(0, layout_.spec().action.size());
  lengths_.clear();
  weights_.clear();
  gathered_ = 0;
}

Index ExampleStore::gather(Index stretch) {
  const auto [episode, first] = stretches_[stretch];
  const StoredEpisode& steps = episodes_.at(episode).steps;
  const Index begin = state_size_ > 0 ? std::max<Index>(first - stretch_steps_, 0) : first;
  const Index end = std::min(first + stretch_steps_, steps.size());
  Index row = observations_.rows();
  observations_.resize(row + end - begin, observations_.columns());
  actions_.resize(observations_.rows(), actions_.columns());
  for (Index time = begin; time < end; ++time, ++row) {
    const std::span<const float> action = steps[time].action;
    const bool counts = time >= first && !action.empty();
    steps.read_row(time, observations_.row(row));
    std::ranges::fill(actions_.row(row), 0.0F);
    if (counts) copy_row(action, actions_.row(row).data());
    weights_.push_back(counts ? 1 : 0);
    gathered_ += counts ? 1 : 0;
  }
  if (state_size_ > 0) lengths_.push_back(end - begin);
  return gathered_;
}

Examples ExampleStore::batch(const Standardizer& standardizer) {
  standardize_rows(standardizer, layout_, observations_);
  states_.resize(std::ssize(lengths_), state_size_);
  states_.fill(0);
  for (float& weight : weights_) weight /= static_cast<float>(gathered_);
  return {.input = {.observations = observations_, .states = states_, .lengths = lengths_},
          .actions = actions_,
          .weights = weights_};
}

void ExampleStore::persist(Archive& archive, StoredEpisode& steps) const {
  std::int64_t size = steps.size();
  archive.add("steps", size);
  std::vector<float> frame(layout_.frame_width());
  std::vector<float> action(layout_.spec().action.size());
  for (Index time = 0; time < size; ++time) {
    const StoredEpisode::Step step = archive.loading() ? StoredEpisode::Step{} : steps[time];
    copy_row(step.frame, frame.data());
    copy_row(step.action, action.data());
    archive.words("frames", frame);
    const bool shown = archive.flag("shown", !step.action.empty());
    if (shown) archive.array<float>("actions", action);
    if (!archive.loading()) continue;
    layout_.require_choices(frame.data());
    if (shown)
      require_legal_action(layout_.spec().action, action, RowLayout(layout_.spec()).mask(frame));
    steps.add({frame, std::span(action).first(shown ? action.size() : 0)});
  }
}

void ExampleStore::persist(Archive& archive) {
  std::int64_t stretch_steps = stretch_steps_;
  archive.add("stretch_steps", stretch_steps);
  if (stretch_steps != stretch_steps_)
    refuse("its sequence_steps is ", stretch_steps, ", and cannot change");
  std::vector<std::int64_t> serials;
  serials.reserve(episodes_.size());
  for (const auto& entry : episodes_) serials.push_back(entry.first);
  std::vector<Stretch> listed(stretches_.begin(), stretches_.end());
  if (archive.loading()) clear();
  archive.add("newest", newest_);
  archive.list("episodes", serials, [&](std::int64_t& serial) {
    archive.add("serial", serial, 1, newest_);
    persist(archive,
            episodes_.try_emplace(serial, Held{StoredEpisode(layout_)}).first->second.steps);
  });
  archive.list("stretches", listed, [&](Stretch& stretch) {
    archive.add("episode", stretch.episode);
    archive.add("first", stretch.first);
    if (!archive.loading()) return;
    archive.require(episodes_.contains(stretch.episode), "episode");
    const StoredEpisode& steps = episodes_.at(stretch.episode).steps;
    const Index before = size();
    for (Index time = stretch.first; time < std::min(stretch.first + stretch_steps_, steps.size());
         ++time)
      list(stretch.episode, time);
    archive.require(size() == before + 1, "first");
  });
  open_.persist(archive, "streams", [&](std::int64_t& open) { archive.add("episode", open); });
}

}  // namespace tandem::detail
