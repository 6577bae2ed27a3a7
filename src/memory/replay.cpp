#include "tandem/memory/detail/replay.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tandem/platform/detail/prefetch.hpp"

namespace tandem {

void Prioritization::fields(Fields& table) {
  table.add("alpha", alpha, "How much priorities count; 0 is uniform.", Range::between(0, 1));
  table.add("beta", beta, "How far weights undo the bias. Usually a schedule that ends at 1.",
            Range::between(0, 1));
  table.add("epsilon", epsilon, "Keeps a step with no error drawable.",
            Range::between(1e-30, 1e30));
}

void ReplayOptions::fields(Fields& table) {
  table.add("capacity", capacity, "Observations kept; the oldest make way.",
            Range::between(2, 2e9));
  table.add("prioritized", prioritized,
            "Draws steps with large errors more often. {} turns it on.");
  if (!detail::is_reading(table) && demonstrations.empty() &&
      demonstration_share == ReplayOptions().demonstration_share)
    return;
  table.add("demonstrations", demonstrations,
            "A file or a folder of logged steps to learn from too.");
  table.add("demonstration_share", demonstration_share,
            "Their share of each minibatch. With 1 the agent learns from them alone.",
            Range::share());
  if (demonstrations.empty() && demonstration_share != ReplayOptions().demonstration_share)
    table.refuse("has a demonstration_share, but no demonstrations");
}

double replay_bytes(const EnvironmentSpec& spec, const ReplayOptions& options) {
  const Index words = detail::RowLayout(spec).frame_width() + spec.action.size();
  return static_cast<double>(options.capacity) *
             static_cast<double>(words * sizeof(float) + sizeof(detail::Replay::Node)) +
         (options.prioritized ? detail::Priorities::bytes(options.capacity) : 0);
}

namespace detail {

Replay::Replay(RowLayout layout, const ReplayOptions& options, double gamma, Index n_step)
    : layout_(std::move(layout)),
      action_size_(layout_.spec().action.size()),
      capacity_(validated(options).capacity),
      gamma_(static_cast<float>(gamma)),
      n_step_(n_step),
      prioritized_(options.prioritized) {
  if (capacity_ <= layout_.history()) {
    refuse("replay.capacity is ", capacity_, ", but one step takes ", layout_.history() + 1,
           " places");
  }
  if (prioritized_) priorities_ = Priorities(capacity_);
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

void Replay::retire(std::int32_t at) {
  if (nodes_[at].usable()) --usable_;
  nodes_[at].broken = true;
  if (prioritized_) priorities_.set(at, 0);
}

void Replay::evict(std::int32_t at) {
  for (Index i = 0; i < layout_.history() && at != none; ++i, at = nodes_[at].next) retire(at);
}

std::int64_t Replay::add_frame(std::span<const float> values, std::int32_t previous) {
  const std::int32_t at = place(added_);
  if (added_ >= capacity_) evict(at);
  nodes_[at] = {
      .previous = previous, .next = none, .reward = 0, .terminated = false, .broken = false};
  copy_row(values, frame(at).data());
  // An episode's last frame never gets one, and a checkpoint must not show what was there.
  std::ranges::fill(action(at), 0.0F);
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
  std::int64_t& newest = newest_.at(segment.head.slot, none);
  if (segment.head.starts) newest = none;
  // The stream's last frame may have been observed anew since it was stored.
  if (intact(newest))
    copy_row(segment.observations.row(0).last(layout_.frame_width()), frame(place(newest)).data());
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
    if (prioritized_) priorities_.set(place(newest), greatest_priority_);
    newest = next;
  }
}

inline void Replay::read_row(std::int32_t at, std::span<float> row) const {
  for (Index i = layout_.history() - 1; i >= 0; --i) {
    copy_row(frame(at), &row[i * layout_.frame_width()]);
    if (i > 0 && nodes_[at].previous != none) at = nodes_[at].previous;
  }
}

void Replay::draw(Random& random, std::span<std::int32_t> places) {
  if (!prioritized_) {
    for (std::int32_t& at : places)
      at = static_cast<std::int32_t>(random.below(std::min(added_, capacity_)));
    return;
  }
  positions_.resize(places.size());
  for (double& position : positions_) position = random.uniform();
  priorities_.find(positions_, places);
}

void Replay::weigh(std::int64_t steps) {
  if (!prioritized_) return;
  double least = infinity;
  for (const std::int32_t at : drawn_) least = std::min(least, priorities_[at]);
  const double beta = prioritized_->beta.at(steps);
  weights_.clear();
  for (const std::int32_t at : drawn_)
    weights_.push_back(static_cast<float>(std::pow(least / priorities_[at], beta)));
}

void Replay::prioritize(std::span<const float> errors) {
  for (std::size_t i = 0; prioritized_ && i < drawn_.size(); ++i) {
    const double priority = std::pow(errors[i] + prioritized_->epsilon, prioritized_->alpha);
    if (!std::isfinite(priority)) continue;
    priorities_.set(drawn_[i], priority);
    greatest_priority_ = std::max(greatest_priority_, priority);
  }
}

void Replay::discard(std::uint64_t slot) {
  const std::int64_t newest = std::exchange(newest_.at(slot, none), none);
  const auto age = [&](std::int32_t at) { return (added_ - 1 - at) % capacity_; };
  if (newest < std::max<std::int64_t>(0, added_ - capacity_)) return;
  // A link to a younger frame leads to a place that has been overwritten.
  for (std::int32_t at = place(newest), earlier = nodes_[at].previous;
       earlier != none && age(earlier) > age(at); at = earlier, earlier = nodes_[at].previous)
    retire(earlier);
}

void Replay::show(OutlierFilter& outliers) const {
  for (std::int64_t serial = std::max<std::int64_t>(0, added_ - capacity_); serial < added_;
       ++serial) {
    outliers.add_frame(frame(place(serial)).data());
    outliers.add_reward(nodes_[place(serial)].reward);
  }
}

void Replay::clear() {
  added_ = usable_ = 0;
  newest_ = {};
  greatest_priority_ = 1;
  if (prioritized_) priorities_.assign({});
}

void Replay::persist(Archive& archive) {
  std::int64_t capacity = capacity_;
  archive.add("capacity", capacity);
  archive.add("added", added_);
  // Until the ring has wrapped, its size makes no difference.
  if (capacity != capacity_ && added_ > std::min(capacity, capacity_))
    refuse("its replay has the capacity ", capacity, " and cannot be fitted into one of ",
           capacity_, "; keep replay.capacity as it was");
  const Index filled = std::min(added_, capacity_);
  archive.bulk("frames", {numbers_.get(), filled, layout_.frame_width() + action_size_},
               [&](const float* stored) { layout_.require_choices(stored); });
  persist_links(archive, filled);
  persist_priorities(archive, filled);
  newest_.persist(archive, "streams",
                  [&](std::int64_t& newest) { archive.add("newest", newest, none, added_ - 1); });
}

void Replay::persist_links(Archive& archive, Index filled) {
  const std::span nodes(nodes_.get(), filled);
  const auto column = [&]<class Stored, class Member>(const char* name, Stored,
                                                      Member Node::* member) {
    std::vector<Stored> values(filled);
    for (Index at = 0; !archive.loading() && at < filled; ++at)
      values[at] = static_cast<Stored>(nodes[at].*member);
    archive.array<Stored>(name, values);
    for (Index at = 0; archive.loading() && at < filled; ++at)
      nodes[at].*member = static_cast<Member>(values[at]);
  };
  column("previous", std::int32_t{}, &Node::previous);
  column("next", std::int32_t{}, &Node::next);
  column("rewards", float{}, &Node::reward);
  column("terminated", std::uint8_t{}, &Node::terminated);
  column("broken", std::uint8_t{}, &Node::broken);
  archive.require(std::ranges::all_of(nodes,
                                      [&](const Node& node) {
                                        return std::min(node.previous, node.next) >= none &&
                                               std::max(node.previous, node.next) < filled;
                                      }),
                  "next");
  usable_ = std::ranges::count_if(nodes, &Node::usable);
}

/// Prioritisation may have been turned on or off since the save.
void Replay::persist_priorities(Archive& archive, Index filled) {
  if (!prioritized_) {
    archive.skip("priorities");
    archive.skip("greatest_priority");
    return;
  }
  std::vector<double> values(filled);
  if (archive.lacks("greatest_priority")) {
    greatest_priority_ = 1;
    for (Index at = 0; at < filled; ++at) values[at] = nodes_[at].usable() ? 1 : 0;
  } else {
    for (Index at = 0; at < filled; ++at) values[at] = priorities_[at];
    archive.array<double>("priorities", values);
    archive.add("greatest_priority", greatest_priority_);
  }
  if (!archive.loading()) return;
  bool fit = greatest_priority_ >= 1 && greatest_priority_ < 1e100;
  for (Index at = 0; at < filled; ++at)
    fit = fit && (nodes_[at].usable() ? values[at] > 0 && values[at] <= greatest_priority_
                                      : values[at] == 0);
  archive.require(fit, "priorities");
  priorities_.assign(values);
}

Transitions Replay::sample(Index count, Random& random, std::int64_t steps,
                           OutlierFilter* outliers) {
  if (usable_ == 0) refuse("the replay is empty");
  drawn_.resize(count);
  // All are drawn before any is looked at, so that their cache misses overlap.
  draw(random, drawn_);
  for (const std::int32_t at : drawn_) {
    prefetch(&nodes_[at]);
    prefetch(frame(at).data());
  }
  for (std::int32_t& at : drawn_) {
    while (!nodes_[at].usable()) draw(random, {&at, 1});
    prefetch(&nodes_[nodes_[at].next]);
    prefetch(frame(nodes_[at].next).data());
  }
  weigh(steps);

  observations_.resize(count, layout_.width());
  next_observations_.resize(count, layout_.width());
  actions_.resize(count, action_size_);
  rewards_.resize(count);
  discounts_.resize(count);
  const bool limits = outliers != nullptr && outliers->active();
  for (Index i = 0; i < count; ++i) {
    std::int32_t at = drawn_[i];
    read_row(at, observations_.row(i));
    copy_row(action(at), actions_.row(i).data());
    float reward = 0;
    float discount = 1;
    // An episode's last frame links to nothing, so the walk cannot cross a reset.
    for (Index t = 0; t < n_step_ && nodes_[at].next != none; ++t, at = nodes_[at].next) {
      reward += discount * (limits ? outliers->limited(nodes_[at].reward) : nodes_[at].reward);
      discount *= nodes_[at].terminated ? 0 : gamma_;
    }
    rewards_[i] = reward;
    discounts_[i] = discount;
    read_row(at, next_observations_.row(i));
  }
  if (limits) {
    outliers->limit(observations_);
    outliers->limit(next_observations_);
  }
  return {observations_, actions_, rewards_, discounts_, next_observations_, weights_};
}

}  // namespace detail
}  // namespace tandem
