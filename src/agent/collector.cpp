#include "agent/collector.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include "core/legal_action.hpp"
#include "tandem/platform/detail/prefetch.hpp"

namespace tandem::detail {
namespace {

std::string about(StreamId id) { return id == 0 ? "" : text(" for stream ", id); }

/// Says whose values were refused. The ids of `train` would mean nothing to its user.
template <class Work>
void on_behalf_of(StreamId id, const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    if (id <= 0) throw;
    refuse("stream ", id, ": ", error.what());
  }
}

void require_reward(double reward) {
  if (!std::isfinite(static_cast<float>(reward)))
    refuse("the reward is ", reward, ", but must be finite as a float");
}

}  // namespace

Collector::Collector(const ActingNetwork& prototype, const SamplerSpec& spec, std::uint32_t worker)
    : layout_(prototype.layout()),
      exploration_(spec.exploration()),
      segment_steps_(spec.schedule.segment_steps),
      state_size_(prototype.network().state_size()),
      episode_state_size_(exploration_->episode_state_size(prototype.heads().size())),
      record_size_(prototype.heads().size() + exploration_->extras_size()),
      worker_(worker),
      random_(derive_seed(spec.seed, SeedUse::exploration, worker)),
      on_policy_(spec.schedule.on_policy),
      keeps_values_(spec.schedule.keeps_values) {}

Index Collector::find(StreamId id, Index guess) const {
  if (guess != no_slot && guess < most_streams() && streams_[guess].id == id) return guess;
  const auto found = slots_.find(id);
  return found == slots_.end() ? no_slot : found->second;
}

void Collector::resize_slots() {
  for (Matrix* states : {&slot_rows_.first_state, &slot_rows_.state, &slot_rows_.acted_state})
    states->resize(most_streams(), state_size_);
  slot_rows_.episode_state.resize(most_streams(), episode_state_size_);
  slot_rows_.record.resize(most_streams(), record_size_);
}

Index Collector::open(StreamId id) {
  Index slot = most_streams();
  if (free_slots_.empty()) {
    streams_.emplace_back();
    resize_slots();
    slots_.emplace(id, slot);
  } else {
    slot = free_slots_.back().mapped();
    free_slots_.back().key() = id;
    slots_.insert(std::move(free_slots_.back()));
    free_slots_.pop_back();
  }
  Stream& stream = streams_[slot];
  stream.id = id;
  stream.head = {.slot = slot_name(slot), .starts = true};
  stream.observations.resize(1, layout_.width());
  stream.values.clear();
  stream.late_reward = 0;
  std::ranges::fill(slot_rows_.state.row(slot), 0.0F);
  return slot;
}

void Collector::close(StreamId id) {
  streams_[free_slots_.emplace_back(slots_.extract(id)).mapped()].id.reset();
}

void Collector::hand_over(Index slot, SegmentSink& sink) {
  Stream& stream = streams_[slot];
  if (stream.rewards.empty()) return;
  stream.head.group = on_policy_ ? group_ : group_++;
  Segment segment{stream.head, stream.observations, stream.records, stream.rewards,
                  slot_rows_.first_state.row(slot)};
  if (std::ssize(stream.values) == segment.steps() + (stream.awaiting ? 1 : 0)) {
    segment.values = std::span(stream.values).first(segment.steps());
    segment.last_state = (stream.awaiting ? slot_rows_.acted_state : slot_rows_.state).row(slot);
  }
  sink.accept(segment);
  stream.values.erase(stream.values.begin(),
                      stream.values.end() - (stream.awaiting && !segment.values.empty() ? 1 : 0));
  open_steps_ -= std::ssize(stream.rewards);
  stream.head.starts = stream.head.after_gap = false;
  stream.head.version = stream.version;
  copy_row(slot_rows_.acted_state.row(slot), slot_rows_.first_state.row(slot).data());
  copy_row(stream.newest(), stream.observations.row(0).data());
  stream.observations.resize(1, stream.observations.columns());
  stream.records.resize(0, 0);
  stream.rewards.clear();
}

/// Each stream's steps lie apart, and those of many streams outgrow the cache. This asks for the
/// ones of a row that comes a little after `row`.
inline void Collector::prefetch_ahead(Index row) const {
  constexpr Index distance = 4;
  if (row + distance >= std::ssize(staged_) || staged_[row + distance] == no_slot) return;
  const Stream& stream = streams_[staged_[row + distance]];
  prefetch(std::span(std::to_address(stream.observations.flat().end()), layout_.width()));
  prefetch(std::to_address(stream.records.flat().end()));
  prefetch(std::to_address(stream.rewards.end()));
}

/// Fills a row of the batch from a request, leaving its stream as it is.
void Collector::stage(Index row, const ActRequest& request) {
  const Index slot = staged_[row] = find(request.stream, staged_[row]);
  if (slot != no_slot && streams_[slot].awaiting) {
    refuse("act() was called twice", about(request.stream),
           "; answer the first action with observe(), or drop it with end()");
  }
  const bool in_place =
      request.as_reported && slot != no_slot && holders_[row] == slot && streams_[slot].row == row;
  if (!in_place) {
    holders_[row] = no_slot;
    on_behalf_of(request.stream, [&] {
      layout_.pack(request.observation, request.mask, RowLayout::State::live,
                   rows_.row(row).last(layout_.frame_width()));
    });
  }
  if (slot == no_slot) {
    layout_.begin(rows_.row(row));
    std::ranges::fill(states_.row(row), 0.0F);
    std::ranges::fill(episode_states_.row(row), 0.0F);
    return;
  }
  // With noisy sensors, act()'s observation differs from the previous step's next observation. It
  // replaces that one, because the action was chosen from it.
  if (!in_place)
    copy_row(streams_[slot].newest().first(layout_.width() - layout_.frame_width()),
             rows_.row(row).data());
  copy_row(slot_rows_.state.row(slot), states_.row(row).data());
  copy_row(slot_rows_.episode_state.row(slot), episode_states_.row(row).data());
}

void Collector::commit(Index row, const ActRequest& request, std::int64_t version) {
  if (staged_[row] == no_slot) staged_[row] = open(request.stream);
  const Index slot = staged_[row];
  Stream& stream = streams_[slot];
  if (holders_[row] != slot) copy_row(rows_.row(row), stream.newest().data());
  holders_[row] = slot;
  stream.row = row;
  stream.version = version;
  if (stream.rewards.empty()) stream.head.version = version;
  if (state_size_ > 0) {
    const std::span state = slot_rows_.state.row(slot);
    copy_row(state, slot_rows_.acted_state.row(slot).data());
    if (stream.rewards.empty()) copy_row(state, slot_rows_.first_state.row(slot).data());
    copy_row(states_.row(row), state.data());
  }
  copy_row(episode_states_.row(row), slot_rows_.episode_state.row(slot).data());
  copy_row(records_.row(row), slot_rows_.record.row(slot).data());
  stream.awaiting = true;
}

void Collector::keep_values(ConstMatrixView outputs) {
  for (Index row = 0; row < outputs.rows(); ++row) {
    Stream& stream = streams_[staged_[row]];
    const float value = outputs.row(row).back();
    if (stream.values.size() == stream.rewards.size() && std::isfinite(value))
      stream.values.push_back(value);
  }
}

void Collector::begin_batch(Index count) {
  staged_.resize(count);
  holders_.resize(count, no_slot);
  rows_.resize(count, layout_.width());
}

void Collector::act(ActingNetwork& network, std::span<const ActRequest> requests,
                    std::int64_t steps, MatrixView actions) {
  const Index count = std::ssize(requests);
  begin_batch(count);
  states_.resize(count, state_size_);
  episode_states_.resize(count, episode_state_size_);
  records_.resize(count, record_size_);
  for (Index row = 0; row < count; ++row) stage(row, requests[row]);

  ActionBatch batch;
  batch.network_ = &network;
  batch.observations_ = rows_;
  batch.states_ = states_;
  batch.episode_state_ = episode_states_;
  batch.records_ = records_;
  batch.action_size_ = network.heads().size();
  batch.steps_ = steps;
  exploration_->choose(batch, random_);
  // A recurrent state has to advance, even if no action needed the network.
  if (state_size_ > 0 || keeps_values_) batch.outputs();
  batch.require_valid();
  streams_.reserve(std::bit_ceil(requests.size()));
  for (Index row = 0; row < count; ++row) {
    commit(row, requests[row], network.version());
    network.heads().to_environment(records_.row(row), actions.row(row));
  }
  if (keeps_values_) keep_values(batch.outputs());
}

void Collector::stage(Index row, const StepReport& report) {
  const Index slot = staged_[row] = find(report.stream, staged_[row]);
  if (slot == no_slot || !streams_[slot].awaiting) {
    refuse("observe() has no action to answer", about(report.stream),
           "; call act() before each observe()");
  }

  holders_[row] = no_slot;
  const std::span frame = rows_.row(row).last(layout_.frame_width());
  copy_row(streams_[slot].newest().subspan(layout_.frame_width()), rows_.row(row).data());
  // It stands in for a terminal observation that is not finite.
  if (report.terminated)
    copy_row(streams_[slot].newest().last(layout_.frame_width()), frame.data());
  on_behalf_of(report.stream, [&] {
    require_reward(report.reward + streams_[slot].late_reward);
    layout_.pack(report.next_observation, report.next_mask,
                 report.terminated ? RowLayout::State::terminal : RowLayout::State::live, frame);
  });
}

void Collector::commit(Index row, const StepReport& report, SegmentSink& sink) {
  const Index slot = staged_[row];
  Stream& stream = streams_[slot];
  Matrix& rows = stream.observations;
  rows.resize(rows.rows() + 1, rows.columns());
  copy_row(rows_.row(row), stream.newest().data());
  holders_[row] = slot;
  stream.row = row;
  stream.records.resize(stream.records.rows() + 1, record_size_);
  copy_row(slot_rows_.record.row(slot), stream.records.row(stream.records.rows() - 1).data());
  stream.rewards.push_back(
      static_cast<float>(report.reward + std::exchange(stream.late_reward, 0)));
  stream.awaiting = false;
  stream.head.terminated = report.terminated;
  stream.head.ends = report.terminated || report.truncated;
  ++open_steps_;
  if (stream.head.ends || std::ssize(stream.rewards) >= segment_steps_) hand_over(slot, sink);
  if (stream.head.ends) close(report.stream);
}

void Collector::observe(std::span<const StepReport> reports, SegmentSink& sink) {
  const Index count = std::ssize(reports);
  begin_batch(count);
  for (Index row = 0; row < count; ++row) stage(row, reports[row]);
  for (Index row = 0; row < count; ++row) {
    prefetch_ahead(row);
    commit(row, reports[row], sink);
  }
}

void Collector::add_reward(std::span<const StreamId> ids, double reward) {
  for (const StreamId id : ids) {
    if (!awaits(id))
      refuse("stream ", id, " has no open action for add_reward() to reach; it has not taken a ",
             "turn in this game, or its episode has ended");
    on_behalf_of(id, [&] { require_reward(reward + streams_[find(id)].late_reward); });
  }
  for (const StreamId id : ids) streams_[find(id)].late_reward += reward;
}

void Collector::label(StreamId id, std::span<const float> shown) {
  const Index slot = find(id);
  require_legal_action(layout_.spec().action, shown, layout_.mask(streams_[slot].newest()));
  copy_row(shown, slot_rows_.record.row(slot).data());
  slot_rows_.record.row(slot).back() = 1;
}

Mask Collector::require_valid(const ActRequest& request) {
  checked_row_.resize(layout_.width());
  on_behalf_of(request.stream, [&] {
    layout_.pack(request.observation, request.mask, RowLayout::State::live,
                 std::span(checked_row_).last(layout_.frame_width()));
  });
  return layout_.mask(checked_row_);
}

void Collector::end(StreamId id, SegmentSink& sink) {
  const Index slot = find(id);
  if (slot == no_slot) return;
  hand_over(slot, sink);
  streams_[slot].awaiting = false;
  close(id);
}

void Collector::end(Streams which, SegmentSink& sink) {
  for (const Stream& stream : streams_) {
    if (stream.id && (which == Streams::all || *stream.id < 0)) end(*stream.id, sink);
  }
}

std::optional<std::uint64_t> Collector::discard(StreamId id) {
  Stream& stream = streams_[find(id)];
  open_steps_ -= std::ssize(stream.rewards);
  stream.rewards.clear();
  stream.records.resize(0, 0);
  stream.awaiting = false;
  close(id);
  if (stream.head.starts && !stream.head.after_gap) return std::nullopt;
  return stream.head.slot;
}

void Collector::flush(SegmentSink& sink) {
  for (Index slot = 0; slot < most_streams(); ++slot) hand_over(slot, sink);
  ++group_;
}

void Collector::mark_gap(std::uint64_t slot) {
  streams_[static_cast<std::uint32_t>(slot)].head.follow_gap();
}

void Collector::mark_gaps() {
  for (Stream& stream : streams_) stream.head.follow_gap();
}

void Collector::persist(Archive& archive) {
  archive.add("worker", worker_);
  archive.add("random", random_);
  archive.add("group", group_);
  archive.add("exploration", *exploration_);
  archive.list("streams", streams_, [&](Stream& stream) {
    resize_slots();
    persist(archive, &stream - streams_.data());
  });
  std::vector<Index> free;
  free.reserve(free_slots_.size());
  for (const auto& node : free_slots_) free.push_back(node.mapped());
  archive.sequence("free_slots", free);
  if (archive.loading()) index_slots(archive, free);
}

void Collector::persist(Archive& archive, Index slot) {
  Stream& stream = streams_[slot];
  if (!archive.flag("open", stream.id.has_value())) return;
  StreamId id = stream.id.value_or(0);
  archive.array("id", std::span(&id, 1));
  stream.id = id;
  stream.head.persist(archive);
  archive.sequence("rewards", stream.rewards);
  segment_shape().persist(archive, std::ssize(stream.rewards), stream.observations, stream.records);
  SegmentShape::persist_values(archive, stream.values);
  archive.add("awaiting", stream.awaiting);
  if (!archive.lacks("late_reward")) archive.add("late_reward", stream.late_reward);
  archive.add("acted_version", stream.version);
  archive.array("first_state", slot_rows_.first_state.row(slot));
  archive.array("state", slot_rows_.state.row(slot));
  archive.array("acted_state", slot_rows_.acted_state.row(slot));
  archive.array("memory", slot_rows_.episode_state.row(slot));
  archive.array("record", slot_rows_.record.row(slot));
}

void Collector::index_slots(Archive& archive, std::span<const Index> free) {
  slots_.clear();
  free_slots_.clear();
  open_steps_ = 0;
  std::vector<bool> listed(streams_.size());
  for (const Index slot : free) {
    archive.require(slot >= 0 && slot < most_streams() && !streams_[slot].id && !listed[slot],
                    "free_slots");
    listed[slot] = true;
    free_slots_.push_back(slots_.extract(slots_.emplace(0, slot).first));
  }
  for (Index slot = 0; slot < most_streams(); ++slot) {
    Stream& stream = streams_[slot];
    if (listed[slot]) continue;
    archive.require(
        stream.id && stream.head.slot == slot_name(slot) && slots_.emplace(*stream.id, slot).second,
        "streams");
    open_steps_ += std::ssize(stream.rewards);
  }
}

}  // namespace tandem::detail
