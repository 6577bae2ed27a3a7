#include "algorithms/collector.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include "tandem/core/detail/prefetch.hpp"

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

Index Collector::find(StreamId id, Index guess) const {
  if (guess != no_lane && guess < most_streams() && streams_[guess].id == id) return guess;
  const auto found = lanes_.find(id);
  return found == lanes_.end() ? no_lane : found->second;
}

void Collector::fit_fixed() {
  for (Matrix* states : {&fixed_.first_state, &fixed_.state, &fixed_.acted_state})
    states->resize(most_streams(), state_size_);
  fixed_.memory.resize(most_streams(), explorer_->memory_size());
  fixed_.record.resize(most_streams(), record_size_);
}

Index Collector::open(StreamId id) {
  Index lane = most_streams();
  if (free_lanes_.empty()) {
    streams_.emplace_back();
    fit_fixed();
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
  std::ranges::fill(fixed_.state.row(lane), 0.0F);
  return lane;
}

void Collector::close(StreamId id) {
  streams_[free_lanes_.emplace_back(lanes_.extract(id)).mapped()].id.reset();
}

void Collector::hand_over(Index lane, SegmentSink& sink) {
  Stream& stream = streams_[lane];
  if (stream.rewards.empty()) return;
  stream.head.group = lockstep_ ? group_ : group_++;
  sink.accept({stream.head, stream.observations, stream.records, stream.rewards,
               fixed_.first_state.row(lane)});
  open_steps_ -= std::ssize(stream.rewards);
  stream.head.starts = stream.head.after_gap = false;
  stream.head.version = stream.version;
  copy_row(fixed_.acted_state.row(lane), fixed_.first_state.row(lane).data());
  copy_row(stream.newest(), stream.observations.row(0).data());
  stream.observations.resize(1, stream.observations.columns());
  stream.records.resize(0, 0);
  stream.rewards.clear();
}

/// Each stream's steps lie apart, and those of many streams outgrow the cache. This asks for the
/// ones of a row that comes a little after `row`.
inline void Collector::look_ahead(Index row) const {
  constexpr Index distance = 4;
  if (row + distance >= std::ssize(staged_) || staged_[row + distance] == no_lane) return;
  const Stream& stream = streams_[staged_[row + distance]];
  prefetch(std::to_address(stream.observations.flat().end()));
  prefetch(std::to_address(stream.records.flat().end()));
  prefetch(std::to_address(stream.rewards.end()));
}

/// Fills a row of the batch from a request, leaving its stream as it is.
void Collector::stage(Index row, const Request& request) {
  const Index lane = staged_[row] = find(request.stream, staged_[row]);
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
  copy_row(streams_[lane].newest().first(layout_.width() - layout_.frame_width()),
           rows_.row(row).data());
  copy_row(fixed_.state.row(lane), states_.row(row).data());
  copy_row(fixed_.memory.row(lane), memory_.row(row).data());
}

void Collector::commit(Index row, StreamId id, std::int64_t version) {
  if (staged_[row] == no_lane) staged_[row] = open(id);
  const Index lane = staged_[row];
  Stream& stream = streams_[lane];
  copy_row(rows_.row(row), stream.newest().data());
  stream.version = version;
  if (stream.rewards.empty()) stream.head.version = version;
  if (state_size_ > 0) {
    const std::span state = fixed_.state.row(lane);
    copy_row(state, fixed_.acted_state.row(lane).data());
    if (stream.rewards.empty()) copy_row(state, fixed_.first_state.row(lane).data());
    copy_row(states_.row(row), state.data());
  }
  copy_row(memory_.row(row), fixed_.memory.row(lane).data());
  copy_row(records_.row(row), fixed_.record.row(lane).data());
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
  streams_.reserve(std::bit_ceil(requests.size()));
  for (Index row = 0; row < count; ++row) {
    look_ahead(row);
    commit(row, requests[row].stream, actor.version());
    actor.heads().to_environment(records_.row(row), actions.row(row));
  }
}

void Collector::stage(Index row, const Report& report) {
  const Index lane = staged_[row] = find(report.stream, staged_[row]);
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
  const Index lane = staged_[row];
  Stream& stream = streams_[lane];
  Matrix& rows = stream.observations;
  rows.resize(rows.rows() + 1, rows.columns());
  copy_row(rows.row(rows.rows() - 2).subspan(layout_.frame_width()), stream.newest().data());
  copy_row(frames_.row(row), stream.newest().last(layout_.frame_width()).data());
  stream.records.resize(stream.records.rows() + 1, record_size_);
  copy_row(fixed_.record.row(lane), stream.records.row(stream.records.rows() - 1).data());
  stream.rewards.push_back(static_cast<float>(report.reward));
  stream.awaiting = false;
  stream.head.terminated = report.terminated;
  stream.head.ends = report.terminated || report.truncated;
  ++open_steps_;
  if (stream.head.ends || std::ssize(stream.rewards) >= segment_steps_) hand_over(lane, sink);
  if (stream.head.ends) close(report.stream);
}

void Collector::observe(std::span<const Report> reports, SegmentSink& sink) {
  const Index count = std::ssize(reports);
  staged_.resize(count);
  frames_.resize(count, layout_.frame_width());
  for (Index row = 0; row < count; ++row) stage(row, reports[row]);
  for (Index row = 0; row < count; ++row) {
    look_ahead(row);
    commit(row, reports[row], sink);
  }
}

void Collector::end(StreamId id, SegmentSink& sink) {
  const Index lane = find(id);
  if (lane == no_lane) return;
  streams_[lane].awaiting = false;
  hand_over(lane, sink);
  close(id);
}

void Collector::end(Streams which, SegmentSink& sink) {
  for (const Stream& stream : streams_) {
    if (stream.id && (which == Streams::all || *stream.id < 0)) end(*stream.id, sink);
  }
}

void Collector::flush(SegmentSink& sink) {
  for (Index lane = 0; lane < most_streams(); ++lane) hand_over(lane, sink);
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
  archive.list("streams", streams_, [&](Stream& stream) {
    fit_fixed();
    persist(archive, &stream - streams_.data());
  });
  std::vector<Index> free;
  free.reserve(free_lanes_.size());
  for (const auto& node : free_lanes_) free.push_back(node.mapped());
  archive.sequence("free_lanes", free);
  if (archive.loading()) index_lanes(archive, free);
}

void Collector::persist(Archive& archive, Index lane) {
  Stream& stream = streams_[lane];
  if (!archive.flag("open", stream.id.has_value())) return;
  StreamId id = stream.id.value_or(0);
  archive.array("id", std::span(&id, 1));
  stream.id = id;
  stream.head.persist(archive);
  archive.sequence("rewards", stream.rewards);
  segment_shape().persist(archive, std::ssize(stream.rewards), stream.observations, stream.records);
  archive.add("awaiting", stream.awaiting);
  archive.add("acted_version", stream.version);
  archive.array("first_state", fixed_.first_state.row(lane));
  archive.array("state", fixed_.state.row(lane));
  archive.array("acted_state", fixed_.acted_state.row(lane));
  archive.array("memory", fixed_.memory.row(lane));
  archive.array("record", fixed_.record.row(lane));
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
  for (Index lane = 0; lane < most_streams(); ++lane) {
    Stream& stream = streams_[lane];
    if (listed[lane]) continue;
    archive.require(
        stream.id && stream.head.lane == lane_name(lane) && lanes_.emplace(*stream.id, lane).second,
        "streams");
    open_steps_ += std::ssize(stream.rewards);
  }
}

}  // namespace tandem::detail
