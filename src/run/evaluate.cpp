#include "tandem/run/evaluate.hpp"

#include <cmath>

#include "env/field_order.hpp"
#include "tandem/math/detail/moments.hpp"

namespace tandem::detail {

std::optional<Evaluation> evaluate(const Policy& policy, EnvironmentBatch& given,
                                   const EvaluateOptions& options, SeedUse use,
                                   const std::atomic<bool>* interrupt) {
  validated(options);
  const auto view = reordered(given, policy.training_spec());
  EnvironmentBatch& batch = view ? *view : given;
  const EnvironmentSpec spec = batch.spec();
  if (spec != policy.training_spec()) require_same(policy.spec(), spec, "the policy");
  StepStorage storage(spec, batch.size());
  const StepBuffers out = storage.buffers();
  Matrix actions(batch.size(), policy.spec().action.size());

  // Episodes are numbered as they start, and the first ones count, so short ones are not favoured.
  // A copy that has run out of those plays on unscored, because a batch steps together.
  struct Play {
    Policy::State state;
    std::int64_t episode = 0;
    std::int64_t steps = 0;
    double total = 0;
  };
  std::vector<Play> plays(batch.size());
  std::int64_t started = 0;
  Evaluation result{.returns = std::vector<double>(options.episodes)};
  for (std::int64_t finished = 0; finished < options.episodes;) {
    if (interrupt != nullptr && *interrupt) return std::nullopt;
    for (Index i = 0; i < batch.size(); ++i) {
      Play& play = plays[i];
      if (play.steps == 0) {
        play.episode = started++;
        play.total = 0;
        play.state.reset();
        batch.reset(i, derive_seed(options.seed, use, play.episode), out);
      }
      copy_row(policy.act(play.state, out.observations.row(i), out.masks.row(i)),
               actions.row(i).data());
    }
    batch.step(actions, out);
    for (Index i = 0; i < batch.size(); ++i) {
      Play& play = plays[i];
      if (!std::isfinite(out.rewards[i]))
        refuse("the reward is ", out.rewards[i], ", but must be finite as a float");
      play.total += out.rewards[i];
      const bool ended = out.terminated[i] != 0 || out.truncated[i] != 0;
      if (++play.steps < options.episode_limit && !ended) continue;
      const std::int64_t length = std::exchange(play.steps, 0);
      if (play.episode >= options.episodes) continue;
      result.returns[play.episode] = play.total;
      result.mean_length += static_cast<double>(length);
      result.cut_off += ended ? 0 : 1;
      ++finished;
    }
  }

  Moments moments;
  for (const double value : result.returns) moments.add(value);
  result.mean_length /= moments.count;
  result.mean_return = moments.mean;
  result.std_return = std::sqrt(moments.variance());
  return result;
}

}  // namespace tandem::detail
