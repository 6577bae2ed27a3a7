#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "diagnostics/agent_log.hpp"
#include "tandem/core/metrics.hpp"
#include "tandem/math/detail/moments.hpp"
#include "tandem/memory/detail/by_slot.hpp"
#include "tandem/memory/detail/outlier_filter.hpp"
#include "tandem/models/detail/policy_spec.hpp"

namespace tandem::detail {

/// Watches experience and metrics for the known signs of a run that is not learning, and warns of
/// each once. It changes nothing that is learned, and is not saved.
///
/// A solved task shows some of the same signs, such as low entropy. Those count only while the
/// return is no better than it was in the first *window*, a few thousand steps.
class TrainingMonitor {
 public:
  /// `options` is the algorithm's, as JSON, so that the advice names only those that it has.
  TrainingMonitor(const PolicySpec& policy, const std::string& options, AgentLog& log);

  /// `outliers` has seen the segment.
  void add(const Segment& segment, OutlierFilter& outliers);
  /// After a round of updates. No discounted return can be larger than `largest_reward` times
  /// `horizon`.
  void add(const Metrics& metrics, double largest_reward, double horizon);
  /// The agent has learned before, so a return that stays level is no bad sign.
  void assume_trained() { trained_ = true; }
  /// At the end of a run, which may have been too short for the usual patience.
  void finish();

 private:
  enum Symptom : std::uint8_t { saturation, collapse, blind_critic, symptoms };
  struct Window {
    Index steps = 0;
    Moments returns{};
    Moments entropy{};
    Moments explained_variance{};
    /// For each element of the action, the sampled steps at either of its bounds.
    std::vector<Index> at_bounds{};
    Index sampled = 0;
  };

  void sample(const Segment& segment, Index step);
  void close_window();
  bool improved() const;
  std::optional<Index> saturated_element() const;
  /// Counts the window that is closing, and returns in how many in a row the symptom has shown.
  int count_streak(Symptom symptom, bool shown);
  void check_action_bounds();
  void check_input_scales();
  void check_critic(int windows);
  void check_experience(Index least_steps, Index longest_episode);
  /// Those of them that the algorithm has, joined with "or"; else `otherwise`.
  std::string own(const std::vector<std::string>& options, const char* otherwise) const;

  PolicySpec policy_;
  RowLayout layout_;
  Heads heads_;
  AgentLog& log_;
  std::vector<std::string> options_;
  bool chose_distribution_ = false;
  double least_entropy_ = 0;

  bool trained_ = false;
  Index steps_ = 0;
  Index episodes_started_ = 0;
  bool any_episode_ended_ = false;
  bool any_reward_ = false;
  BySlot<double> episode_returns_;
  /// Some observations of the first window: a row each, and a column for each real element.
  Matrix inputs_;
  std::vector<float> action_;
  Window window_;
  std::optional<Moments> first_returns_;
  std::array<int, symptoms> streaks_{};
  double explained_variance_ = 0;  // Of the latest window that had an update.
};

}  // namespace tandem::detail
