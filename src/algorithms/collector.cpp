#include "algorithms/collector.hpp"

#include <algorithm>
#include <cmath>

namespace tandem::detail {
namespace {

std::string about(StreamId id) { return id == 0 ? "" : text(" for stream ", id); }

}  // namespace

Collector::Collector(Actor& actor, const SamplerRecipe& recipe, std::uint32_t source)
    : actor_(actor),
      explorer_(recipe.explorer()),
      segment_steps_(recipe.cadence.segment_steps),
      state_size_(actor.network().state_size()),
      source_(source),
      random_(derive_seed(recipe.seed, SeedUse::exploration, source)),
      frame_(actor.layout().frame_width()) {}

Collector::Stream* Collector::find(StreamId id) {
  const auto found = lanes_.find(id);
  return found == lanes_.end() ? nullptr : &streams_[found->second];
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
  stream.head = {.lane = (std::uint64_t{source_} << 32U) | lane, .starts = true};
  stream.observations.resize(1, actor_.layout().width());
  stream.state.assign(state_size_, 0);
  stream.memory.resize(memory_.columns());
  stream.record.resize(records_.columns());
  return stream;
}

void Collector::close(StreamId id) { free_lanes_.push_back(lanes_.extract(id)); }

void Collector::hand_over(Stream& stream, SegmentSink& sink) {
  if (stream.rewards.empty()) return;
  sink.accept(
      {stream.head, stream.observations, stream.records, stream.rewards, stream.first_state});
  open_steps_ -= std::ssize(stream.rewards);
  stream.head.starts = false;
  stream.head.version = stream.version;
  stream.first_state = stream.acted_state;
  copy_row(stream.newest(), stream.observations.row(0).data());
  stream.observations.resize(1, stream.observations.columns());
  stream.records.resize(0, 0);
  stream.rewards.clear();
}

/// Fills a row of the batch from a request, leaving its stream as it is.
void Collector::stage(Index row, const Request& request) {
  const RowLayout& layout = actor_.layout();
  Stream* stream = find(request.stream);
  if (stream != nullptr && stream->awaiting) {
    refuse("act() was called twice", about(request.stream),
           "; answer the first action with observe(), or drop it with end()");
  }
  layout.pack(request.observation, request.mask, RowLayout::State::live, frame_);
  if (stream == nullptr) {
    layout.begin(frame_, rows_.row(row));
    std::ranges::fill(states_.row(row), 0.0F);
    std::ranges::fill(memory_.row(row), 0.0F);
    return;
  }
  // A noisy or moving world is never seen twice alike. The later look replaces the outcome's, as
  // it is the one that the action answers.
  const Index older = layout.width() - layout.frame_width();
  copy_row(stream->newest().first(older), rows_.row(row).data());
  copy_row(frame_, &rows_(row, older));
  copy_row(stream->state, states_.row(row).data());
  copy_row(stream->memory, memory_.row(row).data());
}

void Collector::commit(Index row, StreamId id) {
  Stream* found = find(id);
  Stream& stream = found != nullptr ? *found : open(id);
  copy_row(rows_.row(row), stream.newest().data());
  stream.version = actor_.version();
  stream.acted_state = stream.state;
  if (stream.rewards.empty()) {
    stream.head.version = stream.version;
    stream.first_state = stream.state;
  }
  copy_row(states_.row(row), stream.state.data());
  copy_row(memory_.row(row), stream.memory.data());
  copy_row(records_.row(row), stream.record.data());
  stream.awaiting = true;
}

void Collector::act(std::span<const Request> requests, std::int64_t steps, MatrixView actions) {
  const Index count = std::ssize(requests);
  rows_.resize(count, actor_.layout().width());
  states_.resize(count, state_size_);
  memory_.resize(count, explorer_->memory_size());
  records_.resize(count, actor_.heads().size() + explorer_->note_size());
  for (Index row = 0; row < count; ++row) stage(row, requests[row]);

  explorer_->choose(actor_, {rows_, states_, memory_, records_, steps}, random_);
  if (!std::ranges::all_of(records_.flat(), [](float value) { return std::isfinite(value); })) {
    throw DivergenceError(
        "the network's outputs are not finite. Try a lower learning_rate, or "
        "rewards and observations nearer to 1");
  }
  for (Index row = 0; row < count; ++row) {
    commit(row, requests[row].stream);
    actor_.heads().to_environment(records_.row(row), actions.row(row));
  }
}

void Collector::observe(StreamId id, const Outcome& outcome, SegmentSink& sink) {
  Stream* stream = find(id);
  if (stream == nullptr || !stream->awaiting) {
    refuse("observe() has no action to answer", about(id), "; call act() before each observe()");
  }
  const auto reward = static_cast<float>(outcome.reward);
  if (!std::isfinite(reward))
    refuse("the reward is ", outcome.reward, ", but must be finite as a float");
  const RowLayout& layout = actor_.layout();
  layout.pack(outcome.next_observation, outcome.next_mask,
              outcome.terminated ? RowLayout::State::terminal : RowLayout::State::live, frame_);

  Matrix& rows = stream->observations;
  rows.resize(rows.rows() + 1, rows.columns());
  copy_row(rows.row(rows.rows() - 2).subspan(layout.frame_width()), stream->newest().data());
  copy_row(frame_, stream->newest().last(layout.frame_width()).data());
  stream->records.append(as_row(stream->record));
  stream->rewards.push_back(reward);
  stream->awaiting = false;
  stream->head.terminated = outcome.terminated;
  stream->head.ends = outcome.terminated || outcome.truncated;
  ++open_steps_;

  if (stream->head.ends || std::ssize(stream->rewards) >= segment_steps_) hand_over(*stream, sink);
  if (stream->head.ends) close(id);
}

void Collector::end(StreamId id, SegmentSink& sink) {
  Stream* stream = find(id);
  if (stream == nullptr) return;
  stream->awaiting = false;
  hand_over(*stream, sink);
  close(id);
}

void Collector::flush(SegmentSink& sink) {
  for (Stream& stream : streams_) hand_over(stream, sink);
}

}  // namespace tandem::detail
