#include "rollout/games/game_source.hpp"

namespace tandem::detail {
namespace {

class GameSource final : public ExperienceSource {
 public:
  GameSource(const TrainingGames& games, const StepperOptions& options, ThreadPool& threads)
      : games_(games),
        seed_(options.seed),
        stepper_(games.batches, games.lineup,
                 {.curriculum = options.curriculum, .threads = &threads}) {}
  GameSource(const GameSource&) = delete;
  GameSource& operator=(const GameSource&) = delete;
  // Also after a game has thrown, so that no agent is left with an unanswered action.
  ~GameSource() override { stepper_.abandon(); }

  EventBuffer& advance(std::int64_t /*wanted*/) override {
    SelfPlay* const self_play = games_.self_play;
    if (self_play != nullptr) self_play->refresh();
    for (Index copy = 0; copy < stepper_.size(); ++copy) {
      if (!stepper_.idle(copy)) continue;
      const std::uint64_t seed = derive_seed(derive_seed(seed_, copy), stepper_.table(copy).count);
      self_play != nullptr ? stepper_.start(copy, seed, self_play->deal(seed, stepper_.size()),
                                            self_play->opening(seed))
                           : stepper_.start(copy, seed, games_.home, 0);
    }
    const Index steps = stepper_.step();
    events_.count_steps(steps);
    if (steps > 0) games_without_steps_ = 0;
    for (GameEnd& end : stepper_.ended()) record(end);
    stepper_.ended().clear();
    return events_;
  }
  void abandon() override { stepper_.abandon(); }

  Index environments() const override { return stepper_.size(); }
  const EnvironmentBatch* first_batch() const override { return games_.batches.front(); }

 private:
  void record(GameEnd& end) {
    if (end.bad) return events_.add_bad_episode(*end.bad);
    if (++games_without_steps_ > 10'000 + stepper_.size())
      refuse("no learning player has been asked to move in ten thousand games");
    if (games_.self_play != nullptr) games_.self_play->add_game(stepper_.table(end.copy));
    events_.add(EpisodeEvent{0, end.copy, end.mean_return, end.length, end.terminated},
                std::move(end.info));
  }

  /// The threads are not in it, since they change no result.
  std::vector<Index> layout() const override {
    std::vector<Index> made{0, stepper_.size(), games_.lineup.size()};
    made.insert(made.end(), games_.home.begin(), games_.home.end());
    return made;
  }
  void persist_workers(Archive& archive, StateLosses& losses) override {
    archive.group("games", [&] {
      archive.add("first_seed", seed_);
      stepper_.persist(archive, losses);
    });
  }

  TrainingGames games_;
  std::uint64_t seed_;
  GameStepper stepper_;
  EventBuffer events_;
  Index games_without_steps_ = 0;
};

}  // namespace

std::unique_ptr<ExperienceSource> game_source(const TrainingGames& games,
                                              const StepperOptions& options, ThreadPool& threads) {
  return std::make_unique<GameSource>(games, options, threads);
}

}  // namespace tandem::detail
