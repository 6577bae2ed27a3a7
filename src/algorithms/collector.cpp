#include "algorithms/collector.hpp"

#include <algorithm>
#include <cmath>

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

}  // namespace

Collector::Collector(const Actor& kind, const SamplerRecipe& recipe, std::uint32_t source)
    : layout_(kind.layout()),
      explorer_(recipe.explorer()),
      segment_steps_(recipe.cadence.segment_steps),
      state_size_(kind.network().state_size()),
      record_size_(kind.heads().size() + explorer_->note_size()),
      source_(source),
      random_(derive_seed(recipe.seed, SeedUse::exploration, source)),
      lockstep_(recipe.cadence.lockstep) {}

std::size_t Collector::find(StreamId id, std::size_t guess) const {
  if (guess < streams_.size() && streams_[guess].id == id) return guess;
  const auto found = lanes_.find(id);
  return found == lanes_.end() ? no_lane : found->second;
}

Collector::Stream& Collector::open(StreamId id) {
  std::size_t lane = streams_.size();
  if (free_lanes_.empty()) {
    streams_.emplace_back();
    lanes_.emplace(id, lane);
  } else {
    lane = free_lanes_.back().mapped();
    free_lanes_.back().key() = id;
    lanes_.insert(std::move(free_lanes_.back()));
    free_lanes_.pop_back();
  }
  Stream& stream = streams_[lane];
  stream.id = id;
  stream.head = {.lane = lane_name(lane), .starts = true};
  stream.observations.resize(1, layout_.width());
  stream.state.assign(state_size_, 0);
  stream.memory.resize(memory_.columns());
  stream.record.resize(records_.columns());
  return stream;
}

void Collector::close(StreamId id) {
  streams_[free_lanes_.emplace_back(lanes_.extract(id)).mapped()].id.reset();
}

void Collector::hand_over(Stream& stream, SegmentSink& sink) {
  if (stream.rewards.empty()) return;
  stream.head.group = lockstep_ ? group_ : group_++;
  sink.accept(
      {stream.head, stream.observations, stream.records, stream.rewards, stream.first_state});
  open_steps_ -= std::ssize(stream.rewards);
  stream.head.starts = stream.head.after_gap = false;
  stream.head.version = stream.version;
  stream.first_state = stream.acted_state;
  copy_row(stream.newest(), stream.observations.row(0).data());
  stream.observations.resize(1, stream.observations.columns());
  stream.records.resize(0, 0);
  stream.rewards.clear();
}

/// Fills a row of the batch from a request, leaving its stream as it is.
void Collector::stage(Index row, const Request& request) {
  const std::size_t lane = staged_[row] = find(request.stream, staged_[row]);
  if (lane != no_lane && streams_[lane].awaiting) {
    refuse("act() was called twice", about(request.stream),
           "; answer the first action with observe(), or drop it with end()");
  }
  const std::span frame = rows_.row(row).last(layout_.frame_width());
  on_behalf_of(request.stream, [&] {
    layout_.pack(request.observation, request.mask, RowLayout::State::live, frame);
  });
  if (lane == no_lane) {
    layout_.begin(rows_.row(row));
    std::ranges::fill(states_.row(row), 0.0F);
    std::ranges::fill(memory_.row(row), 0.0F);
    return;
  }
  // A noisy or moving world is never seen twice alike. The later look replaces the outcome's, as
  // it is the one that the action answers.
  Stream& stream = streams_[lane];
  copy_row(stream.newest().first(layout_.width() - layout_.frame_width()), rows_.row(row).data());
  copy_row(stream.state, states_.row(row).data());
  copy_row(stream.memory, memory_.row(row).data());
}

void Collector::commit(Index row, StreamId id, std::int64_t version) {
  Stream& stream = staged_[row] != no_lane ? streams_[staged_[row]] : open(id);
  copy_row(rows_.row(row), stream.newest().data());
  stream.version = version;
  if (stream.rewards.empty()) stream.head.version = version;
  if (state_size_ > 0) {
    stream.acted_state = stream.state;
    if (stream.rewards.empty()) stream.first_state = stream.state;
    copy_row(states_.row(row), stream.state.data());
  }
  copy_row(memory_.row(row), stream.memory.data());
  copy_row(records_.row(row), stream.record.data());
  stream.awaiting = true;
}

void Collector::act(Actor& actor, std::span<const Request> requests, std::int64_t steps,
                    MatrixView actions) {
  const Index count = std::ssize(requests);
  staged_.resize(count);
  rows_.resize(count, layout_.width());
  states_.resize(count, state_size_);
  memory_.resize(count, explorer_->memory_size());
  records_.resize(count, record_size_);
  for (Index row = 0; row < count; ++row) stage(row, requests[row]);

  explorer_->choose(actor, {rows_, states_, memory_, records_, steps}, random_);
  if (!all_finite(records_.flat())) {
    throw DivergenceError(
        "the network's outputs are not finite. Try a lower learning_rate, or "
        "rewards and observations nearer to 1");
  }
  for (Index row = 0; row < count; ++row) {
    commit(row, requests[row].stream, actor.version());
    actor.heads().to_environment(records_.row(row), actions.row(row));
  }
}

void Collector::stage(Index row, const Report& report) {
  const std::size_t lane = staged_[row] = find(report.stream, staged_[row]);
  if (lane == no_lane || !streams_[lane].awaiting) {
    refuse("observe() has no action to answer", about(report.stream),
           "; call act() before each observe()");
  }

  on_behalf_of(report.stream, [&] {
    if (!std::isfinite(static_cast<float>(report.reward)))
      refuse("the reward is ", report.reward, ", but must be finite as a float");
    layout_.pack(report.next_observation, report.next_mask,
                 report.terminated ? RowLayout::State::terminal : RowLayout::State::live,
                 frames_.row(row));
  });
}

void Collector::commit(Index row, const Report& report, SegmentSink& sink) {
  Stream& stream = streams_[staged_[row]];
  Matrix& rows = stream.observations;
  rows.resize(rows.rows() + 1, rows.columns());
  copy_row(rows.row(rows.rows() - 2).subspan(layout_.frame_width()), stream.newest().data());
  copy_row(frames_.row(row), stream.newest().last(layout_.frame_width()).data());
  stream.records.resize(stream.records.rows() + 1, std::ssize(stream.record));
  copy_row(stream.record, stream.records.row(stream.records.rows() - 1).data());
  stream.rewards.push_back(static_cast<float>(report.reward));
  stream.awaiting = false;
  stream.head.terminated = report.terminated;
  stream.head.ends = report.terminated || report.truncated;
  ++open_steps_;
  if (stream.head.ends || std::ssize(stream.rewards) >= segment_steps_) hand_over(stream, sink);
  if (stream.head.ends) close(report.stream);
}

void Collector::observe(std::span<const Report> reports, SegmentSink& sink) {
  const Index count = std::ssize(reports);
  staged_.resize(count);
  frames_.resize(count, layout_.frame_width());
  for (Index row = 0; row < count; ++row) stage(row, reports[row]);
  for (Index row = 0; row < count; ++row) commit(row, reports[row], sink);
}

void Collector::end(StreamId id, SegmentSink& sink) {
  const std::size_t lane = find(id);
  if (lane == no_lane) return;
  streams_[lane].awaiting = false;
  hand_over(streams_[lane], sink);
  close(id);
}

void Collector::end(Streams which, SegmentSink& sink) {
  for (const Stream& stream : streams_) {
    if (stream.id && (which == Streams::all || *stream.id < 0)) end(*stream.id, sink);
  }
}

void Collector::flush(SegmentSink& sink) {
  for (Stream& stream : streams_) hand_over(stream, sink);
  ++group_;
}

void Collector::mark_gap(std::uint64_t lane) {
  streams_[static_cast<std::uint32_t>(lane)].head.follow_gap();
}

void Collector::mark_gaps() {
  for (Stream& stream : streams_) stream.head.follow_gap();
}

void Collector::persist(Archive& archive) {
  archive.add("source", source_);
  archive.add("random", random_);
  archive.add("group", group_);
  archive.add("explorer", *explorer_);
  archive.list("streams", streams_, [&](Stream& stream) { persist(archive, stream); });
  std::vector<Index> free;
  free.reserve(free_lanes_.size());
  for (const auto& node : free_lanes_) free.push_back(static_cast<Index>(node.mapped()));
  archive.sequence("free_lanes", free);
  if (archive.loading()) index_lanes(archive, free);
}

void Collector::persist(Archive& archive, Stream& stream) const {
  if (!archive.flag("open", stream.id.has_value())) return;
  StreamId id = stream.id.value_or(0);
  archive.array("id", std::span(&id, 1));
  stream.id = id;
  stream.head.persist(archive);
  archive.sequence("rewards", stream.rewards);
  segment_shape().persist(archive, std::ssize(stream.rewards), stream.observations, stream.records);
  archive.add("awaiting", stream.awaiting);
  archive.add("acted_version", stream.version);
  const auto add = [&](const char* name, std::vector<float>& values, Index size) {
    values.resize(size);
    archive.array<float>(name, values);
  };
  add("first_state", stream.first_state, state_size_);
  add("state", stream.state, state_size_);
  add("acted_state", stream.acted_state, state_size_);
  add("memory", stream.memory, explorer_->memory_size());
  add("record", stream.record, record_size_);
}

void Collector::index_lanes(Archive& archive, std::span<const Index> free) {
  lanes_.clear();
  free_lanes_.clear();
  open_steps_ = 0;
  std::vector<bool> listed(streams_.size());
  for (const Index lane : free) {
    archive.require(lane >= 0 && lane < most_streams() && !streams_[lane].id && !listed[lane],
                    "free_lanes");
    listed[lane] = true;
    free_lanes_.push_back(lanes_.extract(lanes_.emplace(0, lane).first));
  }
  for (std::size_t lane = 0; lane < streams_.size(); ++lane) {
    Stream& stream = streams_[lane];
    if (listed[lane]) continue;
    archive.require(
        stream.id && stream.head.lane == lane_name(lane) && lanes_.emplace(*stream.id, lane).second,
        "streams");
    open_steps_ += std::ssize(stream.rewards);
  }
}

}  // namespace tandem::detail
