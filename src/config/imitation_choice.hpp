#pragma once

#include <optional>
#include <string>

#include "tandem/algorithms/imitation.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// A config's `imitation`. With data or a teacher the config's run imitates, and its algorithm only
/// says which policy to learn.
struct ImitationChoice {
  ImitationOptions options{};
  std::string teacher{};
  std::int64_t steps = 200'000;

  bool active() const { return !options.data.empty() || !teacher.empty(); }

  /// The run that imitates, from the one that would learn by reinforcement.
  TrainOptions adapted(TrainOptions run) const {
    run.steps = steps;
    run.samplers.reset();
    if (run.self_play && run.evaluation && !run.evaluation->opponent)
      run.evaluation->opponent = PlayerChoice{.fixed = std::string(random_player)};
    run.self_play.reset();
    if (run.evaluation) run.evaluation->every.reset();
    if (!teacher.empty()) {
      run.teacher = {.path = teacher};
      return run;
    }
    // The held-out episodes choose the weights, and the environment only scores them.
    run.metrics.every = 100;
    run.environments.reset();
    run.on_evaluation = {};
    if (run.evaluation) {
      run.evaluation->every = run.evaluation->keep = 0;
      run.evaluation->best_by = EvaluationSchedule().best_by;
    }
    return run;
  }

  void fields(Fields& table) {
    options.fields(table);
    table.add("teacher", teacher,
              "In place of data: a run or a policy that labels the student's states.");
    table.add("steps", steps, "With data, the most minibatches. With a teacher, environment steps.",
              Range::between(1, 1e18));
    if (!options.data.empty() && !teacher.empty())
      table.refuse("has both data and a teacher; clone the data first, and go on --from that run");
  }
};

}  // namespace tandem::detail
