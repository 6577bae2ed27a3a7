#include "diagnostics/training_monitor.hpp"

#include <algorithm>
#include <cmath>

#include "io/json.hpp"

namespace tandem::detail {
namespace {

constexpr Index window_steps = 4096;
constexpr Index window_episodes = 4;
constexpr int windows_in_a_row = 4;
/// A task that needs memory can leave the critic blind for this long, and then be learned.
constexpr int plateau_windows = 32;
/// One step in this many is looked at closely. It is prime, so as not to keep time with a task.
constexpr Index sampling_period = 31;
constexpr Index input_rows = 64;
constexpr Index input_columns = 1024;

std::string name_element(std::string_view role, const Space& space, Index element) {
  for (const Field& field : space.fields()) {
    if (element < field.size()) return describe_element(role, field, element);
    element -= field.size();
  }
  return {};
}

/// Calls `visit(field, element, word)` for the first real elements of a frame.
template <class Visit>
void each_real_input(const RowLayout& layout, const Visit& visit) {
  const std::vector<Field>& fields = layout.spec().observation.fields();
  Index left = input_columns;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (Index at = 0; fields[i].kind == Kind::real && at < fields[i].size() && left-- > 0; ++at)
      visit(fields[i], at, layout.offset(i) + at);
  }
}

bool is_choice(const Head& head) {
  return head.decoding == Decoding::categorical || head.decoding == Decoding::bernoulli;
}

}  // namespace

TrainingMonitor::TrainingMonitor(const PolicySpec& policy, const std::string& options,
                                 AgentLog& log)
    : policy_(policy),
      layout_(policy.layout()),
      heads_(policy.heads()),
      log_(log),
      action_(heads_.size()) {
  const Json all = parse_json(options, "the options");
  for (const auto& item : all.items()) options_.push_back(item.key());
  chose_distribution_ =
      dump_json(all.value("distribution", Json())).find("beta") != std::string::npos;
  // A thirtieth of a uniform choice's entropy, or that of a Gaussian with a deviation of 0.012.
  for (const Head& head : heads_) {
    const auto choices = static_cast<double>(std::max<Index>(head.width, 2));
    least_entropy_ += is_choice(head) ? std::log(choices) / 30 : -3;
  }
  Index columns = 0;
  each_real_input(layout_, [&](const Field&, Index, Index) { ++columns; });
  inputs_.resize(input_rows, policy.normalized ? 0 : columns);
  inputs_.resize(0, inputs_.columns());
  window_.at_bounds.resize(heads_.size());
}

std::string TrainingMonitor::own(const std::vector<std::string>& options,
                                 const char* otherwise) const {
  std::string joined;
  for (const std::string& option : options) {
    if (std::ranges::count(options_, option) > 0) joined += (joined.empty() ? "" : " or ") + option;
  }
  return joined.empty() ? otherwise : joined;
}

void TrainingMonitor::add(const Segment& segment, OutlierFilter& outliers) {
  if (steps_ == 0) check_action_bounds();
  double& total = episode_returns_.at(segment.head.slot);
  if (segment.head.starts) {
    total = 0;
    ++episodes_started_;
  }
  for (const float reward : segment.rewards) {
    total += outliers.limited(reward);
    any_reward_ = any_reward_ || reward != 0;
  }
  if (segment.head.ends) {
    window_.returns.add(total);
    any_episode_ended_ = true;
  }
  for (Index step = sampling_period - 1 - steps_ % sampling_period; step < segment.steps();
       step += sampling_period)
    sample(segment, step);
  steps_ += segment.steps();
  window_.steps += segment.steps();
  if (window_.steps < window_steps) return;
  // Not for every segment, since a window stays open while no episode ends.
  if (steps_ % window_steps < segment.steps()) check_experience(5 * window_steps, 10'000);
  if (window_.returns.count >= window_episodes) close_window();
}

void TrainingMonitor::sample(const Segment& segment, Index step) {
  ++window_.sampled;
  heads_.to_environment(segment.records.row(step).first(heads_.size()), action_);
  for (Index i = 0; i < heads_.size(); ++i) {
    const Head& head = heads_[i];
    const float near = (head.high - head.low) / 10;
    if (is_choice(head) || !std::isfinite(near) || near <= 0) continue;
    if (action_[i] <= head.low + near || action_[i] >= head.high - near) ++window_.at_bounds[i];
  }
  if (inputs_.columns() == 0 || inputs_.rows() == input_rows) return;
  inputs_.resize(inputs_.rows() + 1, inputs_.columns());
  float* next = inputs_.row(inputs_.rows() - 1).data();
  const auto frame = segment.observations.row(step).last(layout_.frame_width());
  each_real_input(layout_, [&](const Field&, Index, Index word) { *next++ = frame[word]; });
  if (inputs_.rows() == input_rows) check_input_scales();
}

void TrainingMonitor::add(const Metrics& metrics, double largest_reward, double horizon) {
  double entropy = 0;
  double temperature = 0;
  double value = 0;
  for (const auto& [name, number] : metrics) {
    const std::string_view key = name;
    if (key == "train/entropy_loss") window_.entropy.add(entropy = -number);
    if (key == "train/explained_variance") window_.explained_variance.add(number);
    if (key == "train/ent_coef") temperature = number;
    if (key == "train/q_value") value = std::abs(number);
    if (key == "train/value_loss") value = std::sqrt(number);
  }
  // Networks start with values near 1, and normalised rewards are of that size too.
  const double possible = std::max(1.0, largest_reward + temperature * std::abs(entropy)) * horizon;
  if (value <= 10 * std::max(possible, 10.0)) return;
  log_.warn_once("values", "the values have exploded: they are about ", static_cast<float>(value),
                 " in size, and the rewards so far cannot add up to more than ",
                 static_cast<float>(possible), ". Lower ",
                 own({"learning_rate", "tau", "gamma"}, "the learning rate"),
                 ", or set network.layer_norm");
}

void TrainingMonitor::finish() {
  check_experience(1000, 1000);
  check_critic(windows_in_a_row);
  if (inputs_.rows() >= input_rows / 4) check_input_scales();
}

void TrainingMonitor::check_experience(Index least_steps, Index longest_episode) {
  if (!any_reward_ && steps_ >= least_steps) {
    log_.warn_once("rewards", "every reward in ", steps_,
                   " steps was 0, so there is nothing to learn from. Check that the environment "
                   "sets it, reward progress, or explore more with a higher ",
                   own({"entropy_coefficient", "epsilon", "noise", "alpha", "sigma"}, "noise"));
  }
  if (!any_episode_ended_ && episodes_started_ > 0 &&
      steps_ / episodes_started_ >= longest_episode) {
    log_.warn_once("episodes", "no episode has ended in ", steps_,
                   " steps. Give the environment a time limit that sets 'truncated', such as "
                   "Gymnasium's max_episode_steps in env.kwargs");
  }
}

/// Such bounds are mostly a stand-in for "any number", and then leave no resolution near 0.
void TrainingMonitor::check_action_bounds() {
  constexpr float wide = 50;
  for (Index i = 0; i < heads_.size(); ++i) {
    const Head& head = heads_[i];
    const bool beta = head.decoding == Decoding::beta;
    if (head.high - head.low < wide || head.low >= 0 || head.high <= 0 || is_choice(head) ||
        head.decoding == Decoding::gaussian || (beta && chose_distribution_))
      continue;
    log_.warn_once("bounds", name_element("action", policy_.environment.action, i), " spans ",
                   head.low, " to ", head.high,
                   ", and the policy spreads its actions over all of that. If useful actions are "
                   "much smaller, narrow the bounds",
                   own({"distribution"}, "").empty() ? "" : ", or set distribution to gaussian");
  }
}

/// By each element's median size, which a glitch does not move.
void TrainingMonitor::check_input_scales() {
  struct Input {
    float size;
    const Field* field;
    Index element;
  };
  std::vector<Input> sized;
  std::vector<float> sizes(inputs_.rows());
  Index column = 0;
  each_real_input(layout_, [&](const Field& field, Index element, Index /*word*/) {
    for (Index row = 0; row < inputs_.rows(); ++row) sizes[row] = std::abs(inputs_(row, column));
    ++column;
    std::ranges::sort(sizes);
    if (const float median = sizes[sizes.size() / 2]; median > 1e-6F)
      sized.push_back({median, &field, element});
  });
  if (sized.empty()) return;
  const auto [least, most] = std::ranges::minmax(sized, {}, &Input::size);
  if (most.size < 300 && most.size < 1000 * least.size) return;
  const auto describe_input = [](const Input& input) {
    return text(describe_element("observation", *input.field, input.element), " is about ",
                input.size);
  };
  log_.warn_once("scales",
                 "the inputs' scales are far from 1 or from one another: ", describe_input(most),
                 least.size < most.size ? ", and " + describe_input(least) : "",
                 own({"normalize_observations"}, "").empty()
                     ? ". Rescale them in the environment"
                     : ". Set normalize_observations, or rescale them in the environment");
}

bool TrainingMonitor::improved() const {
  const Moments& now = window_.returns;
  const double noise =
      std::sqrt(now.variance() / now.count + first_returns_->variance() / first_returns_->count);
  return now.mean > first_returns_->mean + 2 * noise + std::abs(first_returns_->mean) / 20;
}

std::optional<Index> TrainingMonitor::saturated_element() const {
  for (Index i = 0; i < heads_.size(); ++i) {
    if (10 * window_.at_bounds[i] > 9 * window_.sampled) return i;
  }
  return std::nullopt;
}

int TrainingMonitor::count_streak(Symptom symptom, bool shown) {
  streaks_[symptom] = shown && !trained_ && !improved() ? streaks_[symptom] + 1 : 0;
  return streaks_[symptom];
}

void TrainingMonitor::check_critic(int windows) {
  if (streaks_[blind_critic] < windows) return;
  log_.warn_once(
      "critic",
      "the return is not rising, and the critic explains nothing: its explained variance is ",
      static_cast<float>(explained_variance_), ". Set ",
      own({"normalize_rewards", "critic_learning_rate"}, "a higher learning rate"),
      ", or history_len if one observation does not show the state");
}

void TrainingMonitor::close_window() {
  if (!first_returns_) first_returns_ = window_.returns;
  const std::optional<Index> saturated = saturated_element();
  if (count_streak(saturation, saturated.has_value()) == windows_in_a_row) {
    log_.warn_once("saturation", "the return is not rising, and ",
                   name_element("action", policy_.environment.action, saturated.value_or(0)),
                   " is saturated: it nearly always lies at its bounds. Lower learning_rate",
                   heads_.deviations() > 0 ? " or distribution.initial_deviation" : "",
                   ", or set network.layer_norm");
  }
  // A window without a round of updates says nothing of these two.
  if (window_.entropy.count > 0 &&
      count_streak(collapse, window_.entropy.mean < least_entropy_) == windows_in_a_row) {
    log_.warn_once("entropy",
                   "the return is not rising, and the policy's entropy has collapsed to ",
                   static_cast<float>(window_.entropy.mean), ", so it no longer explores. Raise ",
                   own({"entropy_coefficient", "target_entropy"}, "the entropy bonus"),
                   ", or lower learning_rate");
  }
  if (window_.explained_variance.count > 0) {
    explained_variance_ = window_.explained_variance.mean;
    count_streak(blind_critic, explained_variance_ < 0.05);
    check_critic(plateau_windows);
  }
  std::ranges::fill(window_.at_bounds, 0);
  window_ = {.at_bounds = std::move(window_.at_bounds)};
}

}  // namespace tandem::detail
