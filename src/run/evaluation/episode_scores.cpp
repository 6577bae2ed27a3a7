#include <cmath>

#include "metrics/info_means.hpp"
#include "rollout/bad_episode.hpp"
#include "run/evaluation/evaluation_episodes.hpp"
#include "tandem/math/detail/moments.hpp"

namespace tandem::detail {

void EpisodeScores::add(std::int64_t episode, Score score) {
  unfinished_ += score.ending == Ending::limit ? 1 : 0;
  scores_[episode] = std::move(score);
}

void EpisodeScores::add_bad(const std::string& message, const EvaluateOptions& options,
                            const EvaluationControl& control) {
  bad_.push_back(message);
  require_bad_episodes(control.earlier_bad_episodes + std::ssize(bad_), options.max_bad_episodes,
                       message);
}

PlayedEpisodes EpisodeScores::summarize() const {
  // Breaking the simulator must not pay, as it would where every step costs something.
  double worst = infinity;
  for (const auto& [episode, score] : scores_) {
    if (score.ending != Ending::bad) worst = std::min(worst, score.total);
  }
  PlayedEpisodes played{.unfinished = unfinished_, .bad = bad_};
  Evaluation& result = played.result;
  Moments moments;
  InfoMeans reported;
  for (const auto& [episode, score] : scores_) {
    if (score.ending != Ending::bad) reported.add(played.sound.emplace_back(score.info));
    moments.add(result.returns.emplace_back(
        score.ending == Ending::bad ? std::min(score.total, worst) : score.total));
    result.mean_length += static_cast<double>(score.length);
    result.cut_off += score.ending == Ending::natural ? 0 : 1;
  }
  played.info = reported.means();
  result.mean_length /= moments.count;
  result.mean_return = moments.mean;
  result.std_return = std::sqrt(moments.variance());
  return played;
}

}  // namespace tandem::detail
