#include "tandem/env/checker.hpp"

#include <bit>
#include <cmath>
#include <set>

#include "env/games/game_checker.hpp"
#include "env/observation_watch.hpp"
#include "env/shared_state.hpp"
#include "tandem/env/detail/random_action.hpp"
#include "tandem/nn/detail/row_layout.hpp"

namespace tandem::detail {
namespace {

struct Episode {
  std::int64_t steps = 0;
  bool terminated = false;
  std::uint64_t first_hash = 0;
  std::uint64_t hash = 0;

  bool operator==(const Episode&) const = default;
};

class Checker {
 public:
  Checker(EnvironmentBatch& batch, const CheckOptions& options)
      : batch_(batch),
        options_(options),
        layout_(batch.spec()),
        storage_(layout_.spec(), 1),
        out_(storage_.buffers()),
        frame_(layout_.frame_width()),
        action_(1, layout_.spec().action.size()),
        watch_(layout_.spec().observation) {}

  Episode play(std::uint64_t seed) {
    Random random(seed);
    Episode episode;
    batch_.reset(0, seed, out_);
    look(episode);
    episode.first_hash = episode.hash;
    for (bool over = false; !over;) {
      if (++episode.steps > options_.episode_limit) {
        refuse("an episode did not end within ", options_.episode_limit,
               " steps; set 'truncated' at a time limit");
      }
      random_action(layout_.spec().action, out_.masks.row(0), random, action_.flat().data());
      batch_.step(action_, out_);
      if (!std::isfinite(out_.rewards[0])) {
        refuse("the reward of step ", episode.steps, " is ", out_.rewards[0],
               ", but must be finite as a float");
      }
      rewarded_ = rewarded_ || out_.rewards[0] != 0;
      episode.terminated = out_.terminated[0] != 0;
      episode.hash = derive_seed(episode.hash, std::bit_cast<std::uint32_t>(out_.rewards[0]));
      look(episode);
      over = episode.terminated || out_.truncated[0] != 0;
    }
    return episode;
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = watch_.warnings();
    if (!rewarded_)
      all.emplace_back(
          "every reward was 0; unless it is unset, random play finds none to learn from");
    return all;
  }

 private:
  void look(Episode& episode) {
    layout_.pack(out_.observations.row(0), out_.masks.row(0),
                 episode.terminated ? RowLayout::State::terminal : RowLayout::State::live, frame_);
    for (const float word : frame_)
      episode.hash = derive_seed(episode.hash, std::bit_cast<std::uint32_t>(word));
    watch_.add(out_.observations.row(0));
  }

  EnvironmentBatch& batch_;
  CheckOptions options_;
  RowLayout layout_;
  StepStorage storage_;
  StepBuffers out_;
  std::vector<float> frame_;
  Matrix action_;
  ObservationWatch watch_;
  bool rewarded_ = false;
};

void check_episodes(EnvironmentBatch& batch, const CheckOptions& options, CheckReport& report) {
  if (batch.size() != 1)
    refuse("the checker takes a batch of one copy, not ", batch.size(),
           ", or a factory of batches");
  Checker checker(batch, options);
  std::set<std::int64_t> lengths;
  bool always_terminated = true;
  for (std::int64_t i = 0; i < options.episodes; ++i) {
    const std::uint64_t seed = derive_seed(options.seed, i);
    const Episode episode = checker.play(seed);
    if (const Episode again = checker.play(seed); again != episode && report.errors.empty()) {
      report.errors.emplace_back(again.first_hash != episode.first_hash
                                     ? "reset() with one seed gave two different observations; "
                                       "draw all randomness from the seed"
                                     : "one seed and the same actions gave two different episodes; "
                                       "reset() must clear all state, "
                                       "and step() draw its randomness from the seed");
    }
    lengths.insert(episode.steps);
    always_terminated = always_terminated && episode.terminated;
  }
  report.warnings = checker.warnings();
  if (options.episodes > 1 && always_terminated && lengths.size() == 1 && *lengths.begin() > 1) {
    report.warnings.push_back(text("every episode terminated after exactly ", *lengths.begin(),
                                   " steps; if that is a time limit, set 'truncated' instead"));
  }
}

}  // namespace

CheckReport check_source(const std::function<EnvironmentSource()>& open,
                         const CheckOptions& options) {
  if (options.episodes < 1) refuse("episodes is ", options.episodes, ", but must be at least 1");
  CheckReport report;
  try {
    EnvironmentSource source = open();
    if (makes_games(source.factory)) {
      check_games(source.factory, options, report);
      return report;
    }
    const bool of_factory = source.given == nullptr;
    check_episodes(source.any(), options, report);
    if (of_factory && report.passed() && find_sharing(source.factory) == Sharing::found)
      report.errors.emplace_back(
          "two environments from the factory share their state, so stepping one changes the other; "
          "give each its own simulator and its own random numbers");
  } catch (const InputError& error) {
    report.errors.emplace_back(error.what());
  } catch (const std::exception& error) {
    report.errors.push_back(text("the environment threw: ", error.what()));
  }
  return report;
}

}  // namespace tandem::detail
