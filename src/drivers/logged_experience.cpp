#include "drivers/logged_experience.hpp"

#include <algorithm>

#include "platform/paths.hpp"

namespace tandem::detail {
namespace {

/// No stream of an agent has it.
constexpr std::uint64_t logged_slot = ~std::uint64_t{0};

/// An action in the environment's units, as a replay holds it.
void to_learner_units(const Heads& heads, std::span<const float> action, std::span<float> raw) {
  for (Index i = 0; i < heads.size(); ++i) {
    const Head& head = heads[i];
    if (head.decoding == Decoding::categorical) {
      raw[i] = action[i] - head.low;
    } else if (head.decoding == Decoding::tanh) {
      const double range = double{head.high} - head.low;
      const double share = range > 0 ? (double{action[i]} - head.low) / range : 0.5;
      raw[i] = static_cast<float>(std::clamp(2 * share - 1, -1.0, 1.0));
    } else {
      refuse("replay.demonstrations needs a q_policy or a bounded_policy");
    }
  }
}

}  // namespace

LoggedExperience::LoggedExperience(const PolicySpec& policy, const ReplayPlan& plan, double gamma,
                                   const std::function<void(const Segment&)>& show)
    : LoggedExperience(
          policy, plan, gamma, show,
          DemonstrationReader(policy.environment, {}).read(path_of(plan.replay.demonstrations))) {}

LoggedExperience::LoggedExperience(const PolicySpec& policy, const ReplayPlan& plan, double gamma,
                                   const std::function<void(const Segment&)>& show,
                                   Demonstrations all)
    : notice_(all.notice),
      hash_(all.hash),
      replay_(policy.layout(), {.capacity = all.steps + std::ssize(all.episodes) + policy.history},
              gamma, plan.n_step) {
  if (!all.unrewarded.empty())
    refuse(all.unrewarded, " has no 'reward', which a replay needs; tandem imitate does not");
  const Heads heads = policy.heads();
  Matrix rows(2, policy.layout().width());
  Matrix action(1, heads.size());
  for (StoredEpisode& stored : all.episodes) {
    const StoredEpisode episode = std::move(stored);  // So that it is freed as the replay fills.
    // The last frame starts a step only if nothing follows it.
    const Index steps = episode.size() - (episode.terminated ? 0 : 1);
    for (Index time = 0; time < steps; ++time) {
      const StoredEpisode::Step step = episode[time];
      episode.read_row(time, rows.row(0));
      episode.read_row(std::min(time + 1, episode.size() - 1), rows.row(1));
      to_learner_units(heads, step.action, action.row(0));
      const bool ends = time + 1 == steps;
      const Segment segment{{.slot = logged_slot,
                             .starts = time == 0,
                             .ends = ends,
                             .terminated = ends && episode.terminated},
                            rows,
                            action,
                            {&step.reward, 1}};
      show(segment);
      replay_.accept(segment);
    }
  }
  if (replay_.size() == 0)
    refuse(plan.replay.demonstrations, " has no step whose next observation is known");
}

Transitions LoggedExperience::join(const Transitions& own, const Transitions& logged) {
  if (own.observations.rows() == 0) return logged;
  const auto stack = [&](Matrix& both, ConstMatrixView Transitions::* rows) -> ConstMatrixView {
    both.assign(own.*rows);
    both.append(logged.*rows);
    return both;
  };
  const auto chain = [&](std::vector<float>& both, std::span<const float> Transitions::* numbers) {
    both.assign((own.*numbers).begin(), (own.*numbers).end());
    both.insert(both.end(), (logged.*numbers).begin(), (logged.*numbers).end());
    return std::span<const float>(both);
  };
  // Logged steps are drawn uniformly, so they need no correction.
  weights_.assign(own.weights.begin(), own.weights.end());
  if (!weights_.empty()) weights_.resize(weights_.size() + logged.rewards.size(), 1);
  return {stack(observations_, &Transitions::observations),
          stack(actions_, &Transitions::actions),
          chain(rewards_, &Transitions::rewards),
          chain(discounts_, &Transitions::discounts),
          stack(next_observations_, &Transitions::next_observations),
          weights_};
}

}  // namespace tandem::detail
