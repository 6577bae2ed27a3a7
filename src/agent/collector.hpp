#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "tandem/agent/agent.hpp"
#include "tandem/agent/detail/acting_network.hpp"
#include "tandem/memory/detail/segment.hpp"

namespace tandem::detail {

struct ActRequest {
  StreamId stream = 0;
  Values observation{};
  Values mask{};
  /// Whether both are just what the stream's last report gave, so that they need no second look.
  bool as_reported = false;
};

/// A stream's `Outcome`, by reference.
struct StepReport {
  StreamId stream = 0;
  double reward = 0;
  Values next_observation{};
  bool terminated = false;
  bool truncated = false;
  Values next_mask{};

  static StepReport of(StreamId stream, const Outcome& outcome) {
    return {stream,
            outcome.reward,
            outcome.next_observation,
            outcome.terminated,
            outcome.truncated,
            outcome.next_mask};
  }
};

/// The streams of `train` have negative ids.
enum class Streams : std::uint8_t { all, of_train };

/// Pairs each stream's actions with their outcomes, and hands the result to a sink as segments.
/// Each open stream has a *slot*, which a later stream may reuse. Every call checks all that it is
/// given before it changes anything.
class Collector {
 public:
  /// For networks shaped like `prototype`. `worker` numbers this collector among the agent's, which
  /// keeps its slots and random numbers apart from theirs.
  Collector(const ActingNetwork& prototype, const SamplerSpec& spec, std::uint32_t worker);

  /// Writes an action in the environment's units for each request. The streams must differ.
  void act(ActingNetwork& network, std::span<const ActRequest> requests, std::int64_t steps,
           MatrixView actions);
  void observe(std::span<const StepReport> reports, SegmentSink& sink);
  /// Does nothing if the stream is not in an episode.
  void end(StreamId id, SegmentSink& sink);
  void end(Streams which, SegmentSink& sink);
  /// Closes an open stream without handing over its steps. Returns its slot's name if earlier steps
  /// of the episode have been handed over.
  std::optional<std::uint64_t> discard(StreamId id);
  bool is_open(StreamId id) const { return find(id) != no_slot; }
  /// Whether the stream has an action that has not been answered.
  bool awaits(StreamId id) const { return is_open(id) && streams_[find(id)].awaiting; }
  /// For each of those actions. The report that answers one adds its own reward.
  void add_reward(std::span<const StreamId> ids, double reward);
  /// Stores `shown` in place of the open action, and 1 as its last extra.
  void label(StreamId id, std::span<const float> shown);
  /// Returns the request's mask, which lives until the next call.
  Mask require_valid(const ActRequest& request);
  /// Hands over every finished step. The episodes go on.
  void flush(SegmentSink& sink);

  /// The latest segment of that slot never reached the learner.
  void mark_gap(std::uint64_t slot);
  /// Any slot's latest segment may have been lost.
  void mark_gaps();
  void persist(Archive& archive);
  /// From now on it explores as one of `ranks`, with random numbers of its own.
  void join(const Communicator& ranks, std::uint64_t seed) {
    exploration_->set_ranks(&ranks);
    random_ = Random(seed);
  }
  void leave() { exploration_->set_ranks(nullptr); }
  SegmentShape segment_shape() const { return {layout_, record_size_, state_size_}; }

  /// Finished steps that have not been handed over.
  Index open_steps() const { return open_steps_; }
  Index open_streams() const { return std::ssize(slots_); }

  /// The most streams that have been open at once.
  Index most_streams() const { return std::ssize(streams_); }

 private:
  struct Stream {
    std::optional<StreamId> id;  // While it is open.
    SegmentHead head;
    Matrix observations;  // One more than there are rewards.
    Matrix records;       // Each step's action, then its extras.
    std::vector<float> rewards;
    /// Of each state that was acted on. There are too few if any is not known.
    std::vector<float> values;
    bool awaiting = false;
    double late_reward = 0;  // For the action that awaits its answer.
    /// The row of the batch that its newest observation was last copied from.
    Index row = -1;
    /// Of the weights behind the latest action, which after a flush starts the next segment.
    std::int64_t version = 0;

    std::span<float> newest() { return observations.row(observations.rows() - 1); }
  };
  /// A stream's numbers of fixed width, a row for each slot.
  struct SlotRows {
    Matrix first_state;
    Matrix state;
    Matrix episode_state;  // The exploration strategy's.
    // Of the latest action.
    Matrix acted_state;
    Matrix record;
  };
  using Slots = std::unordered_map<StreamId, Index>;

  static constexpr Index no_slot = -1;

  /// `guess` saves the look-up if it is right, as the slot in the same row of the last batch mostly
  /// is.
  Index find(StreamId id, Index guess = no_slot) const;
  /// The slot's number among those of all the agent's collectors.
  std::uint64_t slot_name(Index slot) const {
    return (std::uint64_t{worker_} << 32U) | static_cast<std::uint32_t>(slot);
  }
  Index open(StreamId id);
  void resize_slots();
  void close(StreamId id);
  void persist(Archive& archive, Index slot);
  void index_slots(Archive& archive, std::span<const Index> free);
  void hand_over(Index slot, SegmentSink& sink);
  void prefetch_ahead(Index row) const;
  void stage(Index row, const ActRequest& request);
  void commit(Index row, const ActRequest& request, std::int64_t version);
  void keep_values(ConstMatrixView outputs);
  void begin_batch(Index count);
  void stage(Index row, const StepReport& report);
  void commit(Index row, const StepReport& report, SegmentSink& sink);

  RowLayout layout_;
  std::unique_ptr<Exploration> exploration_;
  Index segment_steps_;
  Index state_size_;
  Index episode_state_size_;
  Index record_size_;
  std::uint32_t worker_;
  Random random_;
  bool on_policy_;
  bool keeps_values_;
  std::int64_t group_ = 0;
  Index open_steps_ = 0;

  std::vector<Stream> streams_;
  SlotRows slot_rows_;
  Slots slots_;
  std::vector<Slots::node_type>
      free_slots_;  // Whole nodes, so that a new episode does not allocate.

  std::vector<Index> staged_;  // Each row's slot, or `no_slot`.
  /// The batch's observations. Those that are reported stay here for the network to act on.
  Matrix rows_;
  /// For each row, the slot whose newest observation it has, or `no_slot`.
  std::vector<Index> holders_;
  Matrix states_;
  Matrix episode_states_;
  Matrix records_;
  std::vector<float> checked_row_;
};

}  // namespace tandem::detail
