#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "tandem/algorithms/agent.hpp"

namespace tandem::detail {

struct Request {
  StreamId stream = 0;
  Values observation{};
  Values mask{};
};

/// A stream's `Outcome`, by reference.
struct Report {
  StreamId stream = 0;
  double reward = 0;
  Values next_observation{};
  bool terminated = false;
  bool truncated = false;
  Values next_mask{};

  static Report of(StreamId stream, const Outcome& outcome) {
    return {stream,
            outcome.reward,
            outcome.next_observation,
            outcome.terminated,
            outcome.truncated,
            outcome.next_mask};
  }
};

/// Those of `train` have negative ids.
enum class Streams : std::uint8_t { all, of_train };

/// Pairs each stream's actions with their outcomes, and hands the result to a sink as segments.
/// Every call checks all that it is given before it changes anything.
class Collector {
 public:
  /// For actors like `kind`. `source` tells this collector's lanes and random numbers from those of
  /// the agent's others.
  Collector(const Actor& kind, const SamplerRecipe& recipe, std::uint32_t source);

  /// Writes an action in the environment's units for each request. The streams must differ.
  void act(Actor& actor, std::span<const Request> requests, std::int64_t steps, MatrixView actions);
  void observe(std::span<const Report> reports, SegmentSink& sink);
  /// Does nothing if the stream is not in an episode.
  void end(StreamId id, SegmentSink& sink);
  void end(Streams which, SegmentSink& sink);
  /// Hands over every finished step. The episodes go on.
  void flush(SegmentSink& sink);

  /// The latest segment of that lane never reached the learner.
  void mark_gap(std::uint64_t lane);
  /// The same may be true of any lane.
  void mark_gaps();
  void persist(Archive& archive);
  /// Explores as one of `peers`, unless that is null, and then with its own random numbers.
  void join(const Peers* peers, std::uint64_t seed) {
    explorer_->join(peers);
    if (peers != nullptr) random_ = Random(seed);
  }
  SegmentShape segment_shape() const { return {layout_, record_size_, state_size_}; }

  /// Finished steps that have not been handed over.
  Index open_steps() const { return open_steps_; }
  Index open_streams() const { return std::ssize(lanes_); }

  /// The most that have been open at once.
  Index most_streams() const { return std::ssize(streams_); }

 private:
  struct Stream {
    std::optional<StreamId> id;  // While it is open.
    SegmentHead head;
    Matrix observations;  // One more than there are rewards.
    Matrix records;
    std::vector<float> rewards;
    bool awaiting = false;
    /// Of the latest action. A flush may make it the first of the next segment.
    std::int64_t version = 0;

    std::span<float> newest() { return observations.row(observations.rows() - 1); }
  };
  /// A stream's numbers of fixed width, a row for each lane.
  struct Fixed {
    Matrix first_state;
    Matrix state;
    Matrix memory;
    // Of the latest action.
    Matrix acted_state;
    Matrix record;
  };
  using Lanes = std::unordered_map<StreamId, Index>;

  static constexpr Index no_lane = -1;

  /// `guess` saves the look-up if it is right, as the lane in the same row of the last batch mostly
  /// is.
  Index find(StreamId id, Index guess = no_lane) const;
  /// What segments call the lane at that place.
  std::uint64_t lane_name(Index lane) const {
    return (std::uint64_t{source_} << 32U) | static_cast<std::uint32_t>(lane);
  }
  Index open(StreamId id);
  void fit_fixed();
  void close(StreamId id);
  void persist(Archive& archive, Index lane);
  void index_lanes(Archive& archive, std::span<const Index> free);
  void hand_over(Index lane, SegmentSink& sink);
  void look_ahead(Index row) const;
  void stage(Index row, const Request& request);
  void commit(Index row, StreamId id, std::int64_t version);
  void stage(Index row, const Report& report);
  void commit(Index row, const Report& report, SegmentSink& sink);

  RowLayout layout_;
  std::unique_ptr<Explorer> explorer_;
  Index segment_steps_;
  Index state_size_;
  Index record_size_;
  std::uint32_t source_;
  Random random_;
  bool lockstep_;
  std::int64_t group_ = 0;
  Index open_steps_ = 0;

  std::vector<Stream> streams_;
  Fixed fixed_;
  Lanes lanes_;
  std::vector<Lanes::node_type>
      free_lanes_;  // Whole nodes, so that a new episode does not allocate.

  std::vector<Index> staged_;  // Each row's lane, or `no_lane`.
  Matrix frames_;
  Matrix rows_;
  Matrix states_;
  Matrix memory_;
  Matrix records_;
};

}  // namespace tandem::detail
