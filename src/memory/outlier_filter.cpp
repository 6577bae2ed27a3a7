#include "tandem/memory/detail/outlier_filter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "math/layer_kernels.hpp"

namespace tandem::detail {
namespace {

/// An outlier is further from its usual range than this many widths of it, and than `least`.
struct OutlierRule {
  double widths;
  double least;
};
constexpr OutlierRule for_statistics{.widths = 20, .least = 0};
constexpr OutlierRule for_networks{.widths = 100, .least = 100};
/// A reward of up to 1,000 is never touched, however rare.
constexpr OutlierRule for_rewards{.widths = 100, .least = 1000};

/// A range starts at the smallest of this many values, so that a glitch cannot start it.
constexpr std::int64_t first_frames = 3;
/// The ranges follow freely for this many frames, and afterwards move once in as many.
constexpr std::int64_t settling_frames = 256;
/// Readings are real once this many come within the window, which is about one in a hundred.
constexpr std::int64_t lasting_readings = 48;
constexpr std::int64_t reading_window = 4096;
/// Rewards are real on their third occasion. Those within the gap of one another are one occasion.
constexpr std::int64_t lasting_rewards = 3;
constexpr std::int64_t reward_gap = 100;

const OutlierRule& rule_for(bool reward, OutlierFilter::Observations observations) {
  if (reward) return for_rewards;
  return observations == OutlierFilter::Observations::raw ? for_networks : for_statistics;
}

}  // namespace

OutlierFilter::OutlierFilter(RowLayout layout, Observations observations)
    : layout_(std::move(layout)), observations_(observations) {
  const std::vector<Field>& fields = layout_.spec().observation.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].kind != Kind::real) continue;
    parts_.push_back({i, layout_.offset(i), reals_, fields[i].size()});
    reals_ += fields[i].size();
  }
  for (auto* edges : {&low_, &high_, &seen_low_, &seen_high_}) edges->resize(reals_ + 1);
}

void OutlierFilter::add(const Segment& segment) {
  const Index newest = layout_.width() - layout_.frame_width();
  // Any other segment starts with the frame that the one before it ended with.
  for (Index row = segment.head.starts ? 0 : 1; row <= segment.steps(); ++row)
    add_frame(&segment.observations(row, newest));
  for (const float reward : segment.rewards) add_reward(reward);
}

void OutlierFilter::add_frame(const float* frame) {
  if (++frames_ <= first_frames) return begin_ranges(frame);
  static const auto any_outside = layer_kernels().any_outside;
  for (const Part& part : parts_) {
    if (part.size > 4 &&
        !any_outside(frame + part.word, part.size, &seen_low_[part.first], &seen_high_[part.first]))
      continue;
    for (Index i = 0; i < part.size; ++i) {
      const float value = frame[part.word + i];
      if (value < seen_low_[part.first + i] || value > seen_high_[part.first + i]) [[unlikely]]
        widen(part.first + i, value);
    }
  }
  if (frames_ < settling_frames || frames_ % settling_frames == 0) settle();
}

void OutlierFilter::add_reward(float reward) {
  if (reward < seen_low_[reals_] || reward > seen_high_[reals_]) [[unlikely]]
    widen(reals_, reward);
}

void OutlierFilter::begin_ranges(const float* frame) {
  for (const Part& part : parts_) {
    for (Index i = 0, at = part.first; i < part.size; ++i, ++at) {
      const float value = frame[part.word + i];
      const float earlier = frames_ == 1 ? value : low_[at];
      low_[at] = high_[at] = seen_low_[at] = seen_high_[at] =
          std::abs(value) < std::abs(earlier) ? value : earlier;
      active_ = active_ || excess(at, value) > 0 || excess(at, earlier) > 0;
    }
  }
}

/// What has never varied is given a width of 1.
double OutlierFilter::width(Index element) const {
  return high_[element] > low_[element] ? double{high_[element]} - low_[element] : 1;
}

double OutlierFilter::excess(Index element, float value) const {
  const OutlierRule& rule = rule_for(element == reals_, observations_);
  const double outside = std::max(double{low_[element]} - value, double{value} - high_[element]);
  return outside > std::max(rule.widths * width(element), rule.least) ? outside : 0;
}

void OutlierFilter::widen(Index element, float value) {
  if (excess(element, value) > 0) return count_outlier(element, value);
  seen_low_[element] = std::min(seen_low_[element], value);
  seen_high_[element] = std::max(seen_high_[element], value);
  if (element == reals_) largest_reward_ = std::max<double>(largest_reward_, std::abs(value));
}

void OutlierFilter::count_outlier(Index element, float value) {
  active_ = true;
  const bool reward = element == reals_;
  const bool above = value > high_[element];
  const std::int64_t key = 2 * element + (above ? 1 : 0);
  Tally& tally = tallies_[key];
  if (tally.count == 0 || (!reward && frames_ - tally.since > reading_window)) {
    tally = {1, frames_, value};
    return;
  }
  tally.nearest = above ? std::min(tally.nearest, value) : std::max(tally.nearest, value);

  // A young range rests on few values, and so gives way sooner.
  const std::int64_t patience = frames_ / 16;
  if (reward && frames_ - tally.since < std::min(patience, reward_gap)) return;
  if (reward) tally.since = frames_;
  if (++tally.count < (reward ? lasting_rewards
                              : std::clamp<std::int64_t>(patience, first_frames, lasting_readings)))
    return;
  low_[element] = std::min(low_[element], tally.nearest);
  high_[element] = std::max(high_[element], tally.nearest);
  widen(element, tally.nearest);
  tallies_.erase(key);
}

/// A settled range grows by at most its width on each side, so a simulation that blows up over
/// several steps does not take the range with it.
void OutlierFilter::settle() {
  for (Index i = 0; i <= reals_; ++i) {
    const double most = frames_ < settling_frames ? std::numeric_limits<double>::max() : width(i);
    low_[i] = seen_low_[i] = static_cast<float>(std::max<double>(seen_low_[i], low_[i] - most));
    high_[i] = seen_high_[i] = static_cast<float>(std::min<double>(seen_high_[i], high_[i] + most));
  }
}

float OutlierFilter::limited(Index element, float value) {
  if (value >= low_[element] && value <= high_[element]) return value;
  const double outside = excess(element, value);
  if (outside == 0) return value;
  // Small outliers are common where a sensor mostly rests, and while the ranges are young.
  if (outside > (frames_ < settling_frames ? for_rewards.least : 10)) warn(element, value);
  // A critic fits a lone extreme reward, so that stays within the range, if there is one yet.
  const double reach = element == reals_ && high_[element] > low_[element] ? 0 : width(element);
  return static_cast<float>(value > high_[element] ? high_[element] + reach
                                                   : low_[element] - reach);
}

void OutlierFilter::limit(MatrixView rows) {
  for (Index row = 0; active_ && row < rows.rows(); ++row) {
    for (Index frame = 0; frame < rows.columns(); frame += layout_.frame_width()) {
      for (const Part& part : parts_) {
        float* values = &rows(row, frame + part.word);
        for (Index i = 0; i < part.size; ++i) values[i] = limited(part.first + i, values[i]);
      }
    }
  }
}

ConstMatrixView OutlierFilter::limited(ConstMatrixView rows) {
  if (!active_) return rows;
  copy_.assign(rows);
  limit(copy_);
  return copy_;
}

void OutlierFilter::warn(Index element, float value) {
  const std::vector<Field>& fields = layout_.spec().observation.fields();
  const auto part =
      std::ranges::find_if(parts_, [&](const Part& one) { return element < one.first + one.size; });
  const bool reward = part == parts_.end();
  if (!warned_.insert(reward ? fields.size() : part->field).second) return;
  warnings_.push_back(
      text(reward ? "the reward"
                  : describe_element("observation", fields[part->field], element - part->first),
           " was ", value, ", far outside its usual range of ", low_[element], " to ",
           high_[element], ". It is learned from as a value near that range, unless such values ",
           reward ? "come twice more" : "become common", "; check the simulator"));
}

void OutlierFilter::persist(Archive& archive) {
  archive.add("frames", frames_);
  if (frames_ == 0) {
    *this = OutlierFilter(layout_, observations_);
    return;
  }
  archive.add("active", active_);
  archive.add("largest_reward", largest_reward_);
  for (auto* edges : {&low_, &high_, &seen_low_, &seen_high_})
    archive.array<float>("edges", *edges);
  std::vector<std::pair<std::int64_t, Tally>> listed(tallies_.begin(), tallies_.end());
  archive.list("tallies", listed, [&](auto& entry) {
    archive.add("side", entry.first);
    archive.add("count", entry.second.count);
    archive.add("since", entry.second.since);
    archive.add("nearest", entry.second.nearest);
  });
  tallies_ = {listed.begin(), listed.end()};
}

}  // namespace tandem::detail
