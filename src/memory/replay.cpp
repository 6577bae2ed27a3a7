#include "tandem/memory/replay.hpp"

#include <algorithm>
#include <cstring>

#include "core/system.hpp"

namespace tandem {

void ReplayOptions::fields(Fields& table) {
  table.add("capacity", capacity, "Observations kept; the oldest make way.",
            Range::between(2, 2e9));
}

double replay_bytes(const EnvironmentSpec& spec, const ReplayOptions& options) {
  const Index words = detail::RowLayout(spec).frame_width() + spec.action.size();
  return static_cast<double>(options.capacity) *
         static_cast<double>(words * sizeof(float) + sizeof(detail::Replay::Node));
}

namespace detail {

Replay::Replay(RowLayout layout, const ReplayOptions& options, double gamma)
    : layout_(std::move(layout)),
      action_size_(layout_.spec().action.size()),
      capacity_(validated(options).capacity),
      gamma_(static_cast<float>(gamma)) {
  if (capacity_ <= layout_.history()) {
    refuse("replay.capacity is ", capacity_, ", but one step takes ", layout_.history() + 1,
           " places");
  }
  require_memory(replay_bytes(layout_.spec(), options),
                 text("a replay of ", capacity_, " observations"), "lower replay.capacity");
  nodes_ = std::make_unique_for_overwrite<Node[]>(capacity_);
  numbers_ =
      std::make_unique_for_overwrite<float[]>(capacity_ * (layout_.frame_width() + action_size_));
}

std::span<float> Replay::frame(std::int32_t at) const {
  return {&numbers_[at * (layout_.frame_width() + action_size_)],
          static_cast<std::size_t>(layout_.frame_width())};
}

std::span<float> Replay::action(std::int32_t at) const {
  return {frame(at).data() + layout_.frame_width(), static_cast<std::size_t>(action_size_)};
}

bool Replay::intact(std::int64_t serial) const {
  return serial >= 0 && serial >= added_ - capacity_ && !nodes_[place(serial)].broken;
}

void Replay::evict(std::int32_t at) {
  for (Index i = 0; i < layout_.history() && at != none; ++i, at = nodes_[at].next) {
    if (nodes_[at].usable()) --usable_;
    nodes_[at].broken = true;
  }
}

std::int64_t Replay::add_frame(std::span<const float> values, std::int32_t previous) {
  const std::int32_t at = place(added_);
  if (added_ >= capacity_) evict(at);
  nodes_[at] = {
      .previous = previous, .next = none, .reward = 0, .terminated = false, .broken = false};
  copy_row(values, frame(at).data());
  return added_++;
}

/// Starts a chain. The frames before the row's newest are history only, and are never drawn.
std::int64_t Replay::add_row(std::span<const float> row) {
  const Index width = layout_.frame_width();
  // A chain's first frame stands for all before it, so an episode's start is stored once.
  Index first = 0;
  while (first + 1 < layout_.history() &&
         std::memcmp(row.data(), &row[(first + 1) * width], width * sizeof(float)) == 0) {
    ++first;
  }
  std::int64_t serial = add_frame(row.subspan(first * width, width), none);
  for (Index i = first + 1; i < layout_.history(); ++i) {
    Node& older = nodes_[place(serial)];
    serial = add_frame(row.subspan(i * width, width), place(serial));
    older.next = place(serial);
    older.broken = true;
  }
  return serial;
}

void Replay::accept(const Segment& segment) {
  std::int64_t& newest = newest_.try_emplace(segment.head.lane, none).first->second;
  if (!segment.head.continues) newest = none;
  for (Index t = 0; t < segment.steps(); ++t) {
    const auto next_frame = segment.observations.row(t + 1).last(layout_.frame_width());
    std::int64_t next = none;
    if (intact(newest)) next = add_frame(next_frame, place(newest));
    // Checked again, because that frame may have overwritten a slow stream's last ones.
    if (!intact(newest)) {
      newest = add_row(segment.observations.row(t));
      next = add_frame(next_frame, place(newest));
    }
    Node& node = nodes_[place(newest)];
    node.next = place(next);
    node.reward = segment.rewards[t];
    node.terminated = segment.head.terminated && t + 1 == segment.steps();
    copy_row(segment.records.row(t).first(action_size_), action(place(newest)).data());
    ++usable_;
    newest = next;
  }
}

void Replay::read_row(std::int32_t at, std::span<float> row) const {
  for (Index i = layout_.history() - 1; i >= 0; --i) {
    copy_row(frame(at), &row[i * layout_.frame_width()]);
    if (i > 0 && nodes_[at].previous != none) at = nodes_[at].previous;
  }
}

Transitions Replay::sample(Index count, Random& random) {
  if (usable_ == 0) refuse("the replay is empty");
  drawn_.resize(count);
  for (std::int32_t& at : drawn_) {
    at = static_cast<std::int32_t>(random.below(std::min(added_, capacity_)));
    while (!nodes_[at].usable())
      at = static_cast<std::int32_t>(random.below(std::min(added_, capacity_)));
  }

  observations_.resize(count, layout_.width());
  next_observations_.resize(count, layout_.width());
  actions_.resize(count, action_size_);
  rewards_.resize(count);
  discounts_.resize(count);
  for (Index i = 0; i < count; ++i) {
    const Node& node = nodes_[drawn_[i]];
    read_row(drawn_[i], observations_.row(i));
    copy_row(action(drawn_[i]), actions_.row(i).data());
    rewards_[i] = node.reward;
    discounts_[i] = node.terminated ? 0 : gamma_;
    read_row(node.next, next_observations_.row(i));
  }
  return {observations_, actions_, rewards_, discounts_, next_observations_};
}

}  // namespace detail
}  // namespace tandem
