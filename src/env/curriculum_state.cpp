#include "env/curriculum_state.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace tandem {
namespace {

constexpr std::int64_t last_step = std::numeric_limits<std::int64_t>::max();

}  // namespace

void ParameterRule::fields(Fields& table) {
  // A config shows only the members that its kind of rule has.
  const auto add = [&](std::string_view name, auto& value, bool given, std::string_view help,
                       Range range = {}) {
    if (given || detail::is_reading(table)) table.add(name, value, help, range);
  };
  add("schedule", schedule, schedule.has_value(), "The value, by the steps that have been taken.");
  add("stages", stages, !stages.empty(), "The values to go through, as the agent earns them.");
  add("when", when, !when.empty(), "What earns a stage: a reported number, return or length.");
  add("at_least", at_least, at_least.has_value(), "The mean of that number which earns it.");
  add("at_most", at_most, at_most.has_value(), "The same, where less is better.");
  add("episodes", episodes, episodes.has_value(),
      "The fewest episodes in that mean. Unset: 100, or twice the environments if that is more.",
      Range::between(1, 1e7));
  add("low", low, low.has_value(), "Each episode draws a value from here to high.");
  add("high", high, high.has_value(), "Either end may be a schedule, so that the range widens.");
  add("choices", choices, !choices.empty(), "Each episode draws one of these values.");

  const std::array kinds{schedule.has_value(), !stages.empty(), low || high, !choices.empty()};
  if (std::ranges::count(kinds, true) != 1)
    table.refuse("needs exactly one of 'schedule', 'stages', 'low' with 'high', or 'choices'");
  if (low.has_value() != high.has_value()) table.refuse("needs both 'low' and 'high'");
  if (low && high && (low->at(0) > high->at(0) || low->at(last_step) > high->at(last_step)))
    table.refuse("has a 'low' above its 'high'");
  if (stages.empty() && (!when.empty() || at_least || at_most || episodes))
    table.refuse("has no 'stages', so 'when', 'at_least', 'at_most' and 'episodes' do nothing");
  if (!stages.empty() && (when.empty() || at_least.has_value() == at_most.has_value()))
    table.refuse("has 'stages', so it needs 'when', and one of 'at_least' and 'at_most'");
}

namespace detail {

std::string_view plain_name(std::string_view name) {
  for (const std::string_view group : {"rollout/", "eval/"}) {
    if (name.starts_with(group)) return name.substr(group.size());
  }
  return name;
}

std::optional<double> number_named(std::string_view name, const Metrics& reported,
                                   double episode_return, double length) {
  if (const std::optional<double> own = reported.find(name)) return own;
  if (name == "return") return episode_return;
  return name == "length" ? std::optional(length) : std::nullopt;
}

std::string unknown_number(std::string_view name, const Metrics& reported) {
  std::vector<std::string> known{"return", "length"};
  for (const auto& entry : reported) known.push_back(entry.first);
  return unknown_name("reported number", name, known);
}

CurriculumState::CurriculumState(const Curriculum& curriculum) {
  for (const auto& [name, rule] : curriculum)
    parameters_.push_back({.name = name, .rule = rule, .label = "kwargs/" + name});
}

void CurriculumState::finish() {
  steps_ = last_step;
  for (Parameter& parameter : parameters_)
    parameter.stage = std::max<Index>(0, std::ssize(parameter.rule.stages) - 1);
}

void CurriculumState::require_accepted(EnvironmentBatch& batch) const {
  if (empty()) return;
  Metrics least;
  Metrics greatest;
  for (const Parameter& parameter : parameters_) {
    const ParameterRule& rule = parameter.rule;
    std::vector<double> values = rule.stages.empty() ? rule.choices : rule.stages;
    for (const std::optional<Schedule>& schedule : {rule.schedule, rule.low, rule.high}) {
      if (schedule) values.insert(values.end(), {schedule->at(0), schedule->at(last_step)});
    }
    least.set(parameter.name, std::ranges::min(values));
    greatest.set(parameter.name, std::ranges::max(values));
  }
  batch.set_parameters(0, greatest);
  batch.set_parameters(0, least);
}

std::optional<double> CurriculumState::current_value(const Parameter& parameter) const {
  if (parameter.rule.schedule) return parameter.rule.schedule->at(steps_);
  if (parameter.rule.stages.empty()) return std::nullopt;
  return parameter.rule.stages[parameter.stage];
}

void CurriculumState::start_episode(EnvironmentBatch& batch, Index index, std::uint64_t seed,
                                    EpisodeInfo* info) const {
  if (empty()) return;
  Random random(derive_seed(seed, SeedUse::parameters));
  Metrics values;
  std::unique_lock lock(mutex_);
  for (const Parameter& parameter : parameters_) {
    const ParameterRule& rule = parameter.rule;
    double value = current_value(parameter).value_or(0);
    if (rule.low && rule.high) value = random.uniform(rule.low->at(steps_), rule.high->at(steps_));
    if (!rule.choices.empty()) value = rule.choices[random.below(std::ssize(rule.choices))];
    values.set(parameter.name, value);
    if (info != nullptr) info->last(parameter.label, value);
  }
  lock.unlock();
  batch.set_parameters(index, values);
}

void CurriculumState::restore_episode(EnvironmentBatch& batch, Index index,
                                      const EpisodeInfo& info) const {
  const Metrics reported = info.numbers();
  Metrics values;
  for (const Parameter& parameter : parameters_) {
    if (const auto value = reported.find(parameter.label)) values.set(parameter.name, *value);
  }
  if (!values.empty()) batch.set_parameters(index, values);
}

void CurriculumState::add_episode(const Metrics& reported, double episode_return,
                                  std::int64_t length) {
  constexpr std::int64_t patience = 100;
  for (Parameter& parameter : parameters_) {
    const ParameterRule& rule = parameter.rule;
    if (parameter.stage + 1 >= std::ssize(rule.stages) ||
        reported.find(parameter.label) != rule.stages[parameter.stage])
      continue;
    const std::optional<double> score =
        number_named(plain_name(rule.when), reported, episode_return, static_cast<double>(length));
    parameter.silent = score ? 0 : parameter.silent + 1;
    if (score && std::isfinite(*score)) parameter.scores.push_back(*score);
    if (parameter.silent == patience)
      refuse("the stages of '", parameter.name, "' need a number from every episode, but ",
             patience,
             " in a row have lacked it: ", unknown_number(plain_name(rule.when), reported));
  }
}

Metrics CurriculumState::advance(std::int64_t steps, Index environments) {
  const std::scoped_lock lock(mutex_);
  steps_ = steps;
  Metrics reached;
  for (Parameter& parameter : parameters_) {
    const ParameterRule& rule = parameter.rule;
    std::vector<double>& scores = parameter.scores;
    // Short episodes end first, so a mean over fewer than the environments would be theirs alone.
    if (std::ssize(scores) < rule.episodes.value_or(std::max<Index>(100, 2 * environments)))
      continue;
    std::ranges::sort(scores);
    const double mean =
        std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
    scores.clear();
    if (mean >= rule.at_least.value_or(-infinity) && mean <= rule.at_most.value_or(infinity))
      reached.set(parameter.name, rule.stages[++parameter.stage]);
  }
  return reached;
}

void CurriculumState::log(Metrics& row) const {
  for (const Parameter& parameter : parameters_) {
    if (const auto value = current_value(parameter))
      row.set("curriculum/" + parameter.name, *value);
  }
}

std::vector<std::string> CurriculumState::unfinished() const {
  std::vector<std::string> sentences;
  for (const Parameter& parameter : parameters_) {
    const ParameterRule& rule = parameter.rule;
    if (parameter.stage + 1 >= std::ssize(rule.stages)) continue;
    sentences.push_back(text("the curriculum has ended with ", parameter.name, " at stage ",
                             parameter.stage + 1, " of ", rule.stages.size(),
                             ", so the policy has not trained on the last; the next needs a mean ",
                             rule.when, rule.at_least ? " of at least " : " of at most ",
                             rule.at_least.value_or(rule.at_most.value_or(0))));
  }
  return sentences;
}

void CurriculumState::persist_position(Archive& archive) {
  const std::scoped_lock lock(mutex_);
  archive.add("steps", steps_, 0, last_step);
  for (Parameter& parameter : parameters_)
    archive.add("stage", parameter.stage, 0,
                std::max<Index>(0, std::ssize(parameter.rule.stages) - 1));
}

void CurriculumState::persist(Archive& archive) {
  archive.add("steps", steps_, 0, last_step);
  std::vector<Parameter> saved = parameters_;
  archive.list("parameters", saved, [&](Parameter& parameter) {
    archive.sequence("name", parameter.name);
    archive.add("stage", parameter.stage);
    archive.sequence("when", parameter.rule.when);
    std::ranges::sort(parameter.scores);
    archive.sequence("scores", parameter.scores);
  });
  if (!archive.loading()) return;
  for (Parameter& parameter : parameters_) {
    const auto found = std::ranges::find(saved, parameter.name, &Parameter::name);
    const Index last = std::ssize(parameter.rule.stages) - 1;
    if (found == saved.end() || last < 0) continue;
    parameter.stage = std::min(found->stage, last);
    if (parameter.stage < last && found->rule.when == parameter.rule.when)
      parameter.scores = found->scores;
  }
}

}  // namespace detail
}  // namespace tandem
