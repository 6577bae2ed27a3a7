#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tandem/memory/detail/segment.hpp"

namespace tandem::detail {

/// Keeps a simulator's glitches out of what is learned. It follows the usual range of the reward
/// and of each real element of the observation. A value far outside its range is an *outlier*, and
/// is learned from as one just outside it. Outliers that keep coming widen the range.
///
/// Experience is stored as it came, and limited each time that it is used. So a rare reward that
/// turns out to be real counts in full from then on, in a replay's earlier steps too.
class OutlierFilter {
 public:
  /// Statistics suffer from smaller outliers than networks do, so `normalized` observations get a
  /// narrower margin.
  enum class Observations : std::uint8_t { raw, normalized };
  OutlierFilter(RowLayout layout, Observations observations);

  void add(const Segment& segment);
  void add_frame(const float* frame);
  void add_reward(float reward);

  /// False until it has seen an outlier. Until then the next three change nothing.
  bool active() const { return active_; }
  float limited(float reward) { return active_ ? limited(reals_, reward) : reward; }
  /// Each row holds any whole number of frames.
  void limit(MatrixView rows);
  /// The same on a copy, which lives until the next call.
  ConstMatrixView limited(ConstMatrixView rows);

  bool empty() const { return frames_ == 0; }
  /// In magnitude, without the outliers.
  double largest_reward() const { return largest_reward_; }
  /// A message for the reward and for each field, the first time that it is limited.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

  void persist(Archive& archive);

 private:
  /// A real field's words in a frame, and the number of its first element among all real ones.
  struct Part {
    std::size_t field;
    Index word;
    Index first;
    Index size;
  };
  /// The recent outliers on one side of one range. Times are counts of frames.
  struct Tally {
    std::int64_t count = 0;
    std::int64_t since = 0;
    float nearest = 0;
  };

  double width(Index element) const;
  /// How far the value lies outside the usual range if it is an outlier, and otherwise 0.
  double excess(Index element, float value) const;
  float limited(Index element, float value);
  void warn(Index element, float value);
  void begin_ranges(const float* frame);
  void widen(Index element, float value);
  void count_outlier(Index element, float value);
  void settle();

  RowLayout layout_;
  Observations observations_;
  std::vector<Part> parts_;
  /// The number of real elements. The reward is the element after them.
  Index reals_ = 0;

  std::int64_t frames_ = 0;
  bool active_ = false;
  double largest_reward_ = 0;
  // Each element's usual range, and that range with the ordinary values since the last `settle`.
  std::vector<float> low_;
  std::vector<float> high_;
  std::vector<float> seen_low_;
  std::vector<float> seen_high_;
  /// By twice the element, plus 1 for the high side.
  std::map<std::int64_t, Tally> tallies_;

  Matrix copy_;
  std::set<std::size_t> warned_;  // Of these fields. The reward comes after the last.
  std::vector<std::string> warnings_;
};

}  // namespace tandem::detail
