#pragma once

#include "agent/collector.hpp"

namespace tandem::detail {

/// Stands in for the learner while a background thread has it. The agent calls it under its own
/// lock, and no call waits for learning.
class LearnerProxy : public SegmentSink {
 public:
  /// Takes over the learner. `latest` has the weights of the last round that is complete.
  virtual void begin(const ActingNetwork& latest, std::int64_t steps, Index streams) = 0;
  /// Passes the segments accepted so far on to the learner. The agent has taken `steps` steps, in
  /// at most that many streams at once.
  virtual void send(std::int64_t steps, Index streams) = 0;
  /// Takes back the accepted segments of that slot's latest episode, as far as they have not been
  /// learned from.
  virtual void discard(std::uint64_t slot) = 0;
  /// A copy of the policy with the newest published weights.
  virtual ActingNetwork& acting() = 0;
  virtual const Metrics& metrics() = 0;
  /// Throws what the learner threw, once.
  virtual void rethrow() = 0;
  /// After the thread has stopped: gives the learner the segments that are still on their way, and
  /// marks in the collector where any were dropped.
  virtual void finish(Collector& collector) = 0;
};

}  // namespace tandem::detail
