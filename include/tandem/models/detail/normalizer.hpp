#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "tandem/math/detail/moments.hpp"
#include "tandem/memory/detail/by_slot.hpp"
#include "tandem/memory/detail/segment.hpp"
#include "tandem/nn/detail/row_layout.hpp"

namespace tandem::detail {

inline constexpr float normalized_limit = 10;

inline constexpr double variance_epsilon = 1e-8;

inline float inverse_deviation(const Moments& moments) {
  return static_cast<float>(1 / std::sqrt(moments.variance() + variance_epsilon));
}

/// A sensor that has varied by no more than rounding gives no scale. It is divided by its own size,
/// so that a small change in it stays small.
inline float observation_scale(const Moments& moments) {
  const double size = std::abs(moments.mean);
  const double rounding = 1e-7 + 2.5e-7 * size;
  return moments.variance() > rounding * rounding ? inverse_deviation(moments)
                                                  : static_cast<float>(1 / (std::max)(size, 1.0));
}

/// Turns each real element of an observation into clip((x - mean) * scale). Empty when unused.
struct Standardizer {
  std::vector<Index> words{};
  std::vector<float> means{};
  std::vector<float> scales{};

  /// Covers every real element, with mean 0 and scale 1.
  static Standardizer covering(const RowLayout& layout) {
    Standardizer made;
    const std::vector<Field>& fields = layout.spec().observation.fields();
    for (std::size_t index = 0; index < fields.size(); ++index) {
      for (Index i = 0; fields[index].kind == Kind::real && i < fields[index].size(); ++i) {
        made.words.push_back(layout.offset(index) + i);
      }
    }
    made.means.assign(made.words.size(), 0);
    made.scales.assign(made.words.size(), 1);
    return made;
  }

  /// How many elements it covers in these fields.
  static Index count(std::span<const Field> fields) {
    Index total = 0;
    for (const Field& field : fields) total += field.kind == Kind::real ? field.size() : 0;
    return total;
  }

  struct OfField {
    std::span<const float> means;
    std::span<const float> scales;
  };
  /// The statistics of one real field of `observation`.
  OfField of(const Space& observation, std::string_view name) const {
    const Field& field = observation.find(name).first;
    const Index first = count({observation.fields().data(), &field});
    return {std::span(means).subspan(first, field.size()),
            std::span(scales).subspan(first, field.size())};
  }

  /// Each row holds any whole number of frames.
  void apply(const RowLayout& layout, MatrixView rows) const {
    if (words.empty()) return;
    for (Index row = 0; row < rows.rows(); ++row) {
      for (Index first = 0; first < rows.columns(); first += layout.frame_width()) {
        float* values = &rows(row, first);
        for (std::size_t i = 0; i < words.size(); ++i) {
          float& value = values[words[i]];
          value = std::clamp((value - means[i]) * scales[i], -normalized_limit, normalized_limit);
        }
      }
    }
  }
};

/// Divides rewards by the deviation of each stream's discounted running sum.
class RewardNormalizer {
 public:
  explicit RewardNormalizer(double gamma) : gamma_(gamma) {}

  void add(const Segment& segment) {
    double& running = running_.at(segment.head.slot);
    if (segment.head.starts) running = 0;
    for (const float reward : segment.rewards) {
      running = gamma_ * running + reward;
      moments_.add(running);
    }
  }

  /// Rewards on a large offset would all be clipped to one value, so the mean limits it too.
  double scale() const {
    return (std::min<double>)(inverse_deviation(moments_),
                              normalized_limit / 2 / (std::abs(moments_.mean) + 1e-8));
  }

  /// Scales and clips them.
  void apply(std::span<float> rewards, Communicator* ranks = nullptr) {
    merge_over_ranks({&moments_, 1}, ranks);
    const auto factor = static_cast<float>(scale());
    for (float& reward : rewards)
      reward = std::clamp(reward * factor, -normalized_limit, normalized_limit);
    if (is_secondary(ranks)) forget();
  }
  void forget() { moments_ = {}; }

  void persist(Archive& archive) {
    archive.add("moments", moments_);
    running_.persist(archive, "streams", [&](double& sum) { archive.add("sum", sum); });
  }

 private:
  double gamma_;
  Moments moments_;
  BySlot<double> running_;
};

}  // namespace tandem::detail
