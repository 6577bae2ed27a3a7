#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "tandem/env/curriculum.hpp"
#include "tandem/env/detail/source.hpp"
#include "tandem/policy/policy.hpp"

namespace tandem {

struct EvaluateOptions {
  std::int64_t episodes = 200;
  /// Decides the starting states.
  std::int64_t seed = 0;
  /// An episode is cut off here, so that one that never ends cannot hang the run.
  std::int64_t episode_limit = 100'000;
  /// Up to this many episodes that give a value which is not finite are cut off there.
  std::int64_t max_bad_episodes = 0;
  /// 0 plays the deterministic actions, and 1 samples as in training.
  double temperature = 0;
  /// The episodes are played at its end.
  Curriculum curriculum{};
  /// Unless empty, the first episode is saved there as a GIF.
  std::filesystem::path animation{};

  void fields(Fields& table) {
    table.add("episodes", episodes, "Episodes to play.", Range::between(1, 1e7));
    table.add("seed", seed, "Decides the starting states.", Range::at_least(0));
    table.add("episode_limit", episode_limit, "The step at which an episode is cut off.",
              Range::at_least(1));
    table.add("max_bad_episodes", max_bad_episodes,
              "Episodes that may give a value which is not finite.", Range::at_least(0));
    table.add("temperature", temperature, "How random the actions are.", Range::between(0, 1e6));
    table.add("curriculum", curriculum, "The parameters of the episodes.");
  }
};

/// Undiscounted returns of whole episodes.
struct Evaluation {
  double mean_return = 0;
  double std_return = 0;
  std::vector<double> returns{};
  /// In steps.
  double mean_length = 0;
  /// The episodes that only `episode_limit` or a bad value ended. A bad episode counts with its
  /// return so far, but with no more than the worst sound episode's.
  std::int64_t cut_off = 0;
};

namespace detail {
Evaluation evaluate(const Policy& policy, EnvironmentSource source, const EvaluateOptions& options,
                    Metrics* info);
}  // namespace detail

/// Plays episodes of an `Environment`, of one that an `EnvironmentFactory` makes, or of an
/// `EnvironmentBatch`. In a game the policy plays every player; `play_match` gives it an opponent.
template <class Source>
Evaluation evaluate(const Policy& policy, Source&& source, const EvaluateOptions& options = {}) {
  return detail::evaluate(policy, detail::source_of(std::forward<Source>(source)), options,
                          nullptr);
}

/// The same, and `info` gets the mean of each number that the environment reports.
template <class Source>
Evaluation evaluate(const Policy& policy, Source&& source, const EvaluateOptions& options,
                    Metrics& info) {
  return detail::evaluate(policy, detail::source_of(std::forward<Source>(source)), options, &info);
}

}  // namespace tandem
