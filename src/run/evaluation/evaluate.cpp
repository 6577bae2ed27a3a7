#include "tandem/run/evaluate.hpp"

#include <cmath>

#include "env/curriculum_state.hpp"
#include "env/field_order.hpp"
#include "rollout/bad_episode.hpp"
#include "run/evaluation/animation.hpp"
#include "run/evaluation/evaluation_episodes.hpp"
#include "run/games/contest.hpp"

namespace tandem::detail {
namespace {

/// Episodes are numbered as they start, and the first ones count, so short ones are not favoured. A
/// copy that has run out of those plays on unscored, because a batch steps together.
class EpisodePlayer {
 public:
  EpisodePlayer(const Policy& policy, EnvironmentBatch& batch, const EvaluateOptions& options,
                const EvaluationControl& control)
      : policy_(policy),
        batch_(batch),
        options_(options),
        control_(control),
        spec_(batch.spec()),
        storage_(spec_, batch.size()),
        out_(storage_.buffers()),
        actions_(batch.size(), policy.spec().action.size()),
        plays_(batch.size()),
        infos_(batch.size()),
        curriculum_(options.curriculum) {
    curriculum_.finish();
    if (!options.animation.empty()) animation_.emplace();
    if (spec_ != policy.training_spec()) require_same(policy.spec(), spec_, "the policy");
  }

  std::optional<PlayedEpisodes> run() {
    for (std::int64_t steps = 0; !done(); steps += batch_.size()) {
      if (control_.interrupt != nullptr && *control_.interrupt) return std::nullopt;
      if (control_.on_step) control_.on_step(scores_.count(), steps);
      for (Index i = 0; i < batch_.size(); ++i) {
        while (!done() && !act(i)) {
        }
      }
      if (done()) break;
      if (control_.recording != nullptr) {
        seen_.assign(out_.observations);
        legal_.assign(out_.masks);
      }
      batch_.step(actions_, out_);
      batch_.report_info(infos_);
      for (Index i = 0; i < batch_.size(); ++i) observe(i);
    }
    if (animation_) animation_->save(options_.animation);
    return scores_.summarize();
  }

 private:
  using Ending = EpisodeScores::Ending;
  struct Play {
    Policy::State state;
    std::int64_t episode = 0;
    std::int64_t steps = 0;
    double total = 0;
  };

  bool done() const { return scores_.complete(options_, control_); }
  std::uint64_t seed_of(const Play& play) const {
    return derive_seed(options_.seed, control_.use, play.episode);
  }

  /// Returns false if the observation was bad, which ends its episode.
  bool act(Index i) {
    Play& play = plays_[i];
    if (play.steps == 0) {
      play.episode = started_++;
      play.total = 0;
      play.state.reset();
      play.state.set_sampling(
          {options_.temperature, derive_seed(seed_of(play), SeedUse::sampling)});
      infos_[i].clear();
      curriculum_.start_episode(batch_, i, seed_of(play), nullptr);
      batch_.reset(i, seed_of(play), out_);
      if (animation_ && play.episode == 0) animation_->add_step(batch_, i, /*is_last=*/false);
    }
    try {
      copy_row(policy_.act(play.state, out_.observations.row(i), out_.masks.row(i)),
               actions_.row(i).data());
      return true;
    } catch (const InputError&) {
      if (!cut_off_if_bad(i)) throw;
      return false;
    }
  }

  void observe(Index i) {
    Play& play = plays_[i];
    ++play.steps;
    if (!std::isfinite(out_.rewards[i]) && cut_off_if_bad(i)) return;
    play.total += out_.rewards[i];
    const bool natural = out_.terminated[i] != 0 || out_.truncated[i] != 0;
    const bool ends = natural || play.steps >= options_.episode_limit;
    if (animation_ && play.episode == 0) animation_->add_step(batch_, i, ends);
    if (control_.recording != nullptr)
      control_.recording->add({seen_.row(i), actions_.row(i), out_.rewards[i],
                               out_.terminated[i] != 0, ends && out_.terminated[i] == 0,
                               legal_.row(i), out_.observations.row(i)});
    if (ends) finish(i, natural ? Ending::natural : Ending::limit);
  }

  bool cut_off_if_bad(Index i) {
    Play& play = plays_[i];
    const auto message =
        find_bad_value(spec_, out_, i, {"evaluation", i, seed_of(play), play.steps});
    if (!message) return false;
    scores_.add_bad(*message, options_, control_);
    finish(i, Ending::bad);
    return true;
  }

  void finish(Index i, Ending ending) {
    Play& play = plays_[i];
    const std::int64_t length = std::exchange(play.steps, 0);
    if (play.episode < options_.episodes)
      scores_.add(play.episode, {play.total, length, ending, infos_[i].numbers()});
  }

  const Policy& policy_;
  EnvironmentBatch& batch_;
  const EvaluateOptions& options_;
  const EvaluationControl& control_;
  EnvironmentSpec spec_;
  StepStorage storage_;
  StepBuffers out_;
  Matrix actions_;
  // What those were chosen from, for a recording.
  Matrix seen_;
  Matrix legal_;
  std::vector<Play> plays_;
  std::vector<EpisodeInfo> infos_;
  CurriculumState curriculum_;
  std::optional<Animation> animation_;
  std::int64_t started_ = 0;
  EpisodeScores scores_;
};

/// The policy plays every player of a game.
std::optional<PlayedEpisodes> play_alone(const Policy& policy, const BatchFactory& factory,
                                         const EvaluateOptions& options) {
  const auto games = make_contest_games(factory, evaluation_request(options), options.episodes);
  Contest contest = evaluation_contest(games->game(), {{"", policy}}, {});
  return play_games(contest, *games, options, {});
}

}  // namespace

std::optional<PlayedEpisodes> play_episodes(const Policy& policy, EnvironmentBatch& batch,
                                            const EvaluateOptions& options,
                                            const EvaluationControl& control) {
  validated(options);
  const auto view = reordered(batch, policy.training_spec());
  return EpisodePlayer(policy, view ? *view : batch, options, control).run();
}

BatchRequest evaluation_request(const EvaluateOptions& options) {
  return {.seed = static_cast<std::uint64_t>(options.seed),
          .evaluation = true,
          .drawing = !options.animation.empty()};
}

Evaluation evaluate(const Policy& policy, EnvironmentSource source, const EvaluateOptions& options,
                    Metrics* info) {
  PlayedEpisodes played =
      (makes_games(source.factory)
           ? play_alone(policy, source.factory, options)
           : play_episodes(policy, source.any(evaluation_request(options)), options, {}))
          .value_or(PlayedEpisodes());
  if (info != nullptr) *info = std::move(played.info);
  return std::move(played.result);
}

}  // namespace tandem::detail
