#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tandem/core/schedule.hpp"

namespace tandem {

/// How one of an environment's parameters changes from episode to episode. Give it one of
/// `schedule`, `stages`, `low` and `high`, or `choices`. `fields` says what each member does.
struct ParameterRule {
  std::optional<Schedule> schedule{};

  std::vector<double> stages{};
  std::string when{};
  std::optional<double> at_least{};
  std::optional<double> at_most{};
  std::optional<std::int64_t> episodes{};

  std::optional<Schedule> low{};
  std::optional<Schedule> high{};
  std::vector<double> choices{};

  void fields(Fields& table);
};

/// By the parameter's name, such as "friction" or "motor.gain". Tandem sets the parameters before
/// each `reset`. Evaluation plays at the curriculum's end: the last stage, and the last value of
/// each schedule.
using Curriculum = std::map<std::string, ParameterRule>;

}  // namespace tandem
