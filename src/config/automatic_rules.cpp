// docs/auto.md has the measurements behind these rules.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "config/automatic.hpp"
#include "nn/embedders.hpp"

namespace tandem::detail {
namespace {

bool is_real(const Field& field) { return field.kind == Kind::real; }

Json linear_schedule(double from, double to, double share = 1) {
  return {{"type", "linear"}, {"from", from}, {"to", to}, {"share", share}};
}

/// The greatest power of two up to `wanted`, within those limits.
std::int64_t round_size(std::int64_t wanted, std::int64_t least, std::int64_t most) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(wanted, least, most))));
}

class AutomaticRules {
 public:
  AutomaticRules(ConfigDraft& draft, const EnvironmentSpec& spec, std::int64_t steps)
      : draft_(draft),
        spec_(spec),
        observations_(spec.observation.fields()),
        actions_(spec.action.fields()),
        steps_(steps) {}

  void apply() {
    if (!draft_.has("algorithm")) choose_algorithm();
    if (std::ranges::any_of(observations_, is_real))
      draft_.fill("normalize_observations", true, "the sensors' units then do not matter");
    draft_.fill("normalize_rewards", true, "the reward's unit then does not matter");
    const std::string algorithm = draft_.algorithm();
    if (algorithm == "ppo") fill_ppo();
    if (algorithm == "sac") fill_sac();
    if (algorithm == "pqn") fill_pqn();
  }

 private:
  bool discrete() const { return std::ranges::none_of(actions_, is_real); }
  bool has_images() const { return std::ranges::any_of(observations_, is_image); }
  bool small_spaces() const { return spec_.observation.size() + spec_.action.size() <= 8; }

  /// The greatest bound of an action that may be positive or negative, and at least 1.
  double action_reach() const {
    double reach = 1;
    for (const Field& field : actions_) {
      for (Index i = 0; is_real(field) && field.bounded() && i < field.size(); ++i)
        reach = std::max<double>(reach, std::min(-field.low(i), field.high(i)));
    }
    return reach;
  }
  bool wide_bounds() const { return action_reach() >= 25; }

  void choose_algorithm() {
    const auto choose = [&](const std::string& best, std::string_view reason) {
      const std::string fitting = draft_.first_that_fits({best, "ppo"});
      draft_.fill("algorithm", fitting,
                  fitting == best ? reason : "it has the options that are set");
    };
    const auto bounded = [](const Field& field) { return is_real(field) && field.bounded(); };
    const auto counted = [](const Field& field) { return field.kind == Kind::integer; };
    if (!draft_.given("network.recurrent").is_null())
      return choose("ppo", "it trains recurrent networks");
    if (discrete() && std::ranges::all_of(observations_, counted))
      return choose("pqn", "with finitely many states, Q-learning keeps trying every action");
    if (!std::ranges::all_of(actions_, bounded)) return choose("ppo", "it takes these actions");
    if (steps_ > 500'000 || draft_.count("environments") > 32 || has_images())
      return choose("ppo", "it costs least for each step");
    if (wide_bounds()) return choose("ppo", "it can find small actions within wide bounds");
    choose("sac", "it learns most from few steps");
  }

  void fill_network(Index width, const char* activation) {
    if (!draft_.given("network.module").is_null()) return;
    if (has_images()) {
      draft_.fill("network.hidden", {spec_.observation.size() > 4096 ? 512 : 128},
                  "the convolutions do most of the work");
      return draft_.fill("network.activation", "relu", "the usual one for images");
    }
    draft_.fill("network.hidden", {width, width}, "it suits spaces of this size");
    draft_.fill("network.activation", activation, "it learned fastest with this algorithm");
  }

  /// Returns the steps in a rollout.
  std::int64_t fill_rollouts() {
    const std::int64_t least = draft_.count("threads").value_or(1);
    draft_.fill("environments", std::max(round_size(steps_ / 125'000, 8, 64), least),
                "a rollout then has several episodes");
    const std::int64_t environments = draft_.count("environments").value_or(least);
    draft_.fill("rollout_steps",
                std::max({round_size(steps_ / 400, 256, 16'384), 24 * environments,
                          draft_.count("batch_size").value_or(1)}),
                "several hundred rollouts, with at least 24 steps of each environment");
    return draft_.count("rollout_steps").value_or(1);
  }

  void fill_ppo() {
    const std::int64_t rollout = fill_rollouts();
    draft_.fill("batch_size",
                std::clamp<std::int64_t>(rollout / 8, std::min<std::int64_t>(rollout, 64), 32'768),
                "about eight minibatches in an epoch");
    const bool costly = has_images() || steps_ > 4'000'000;
    draft_.fill("epochs", costly ? 4 : 10,
                costly ? "more would cost more time than they gain" : "steps are few");
    draft_.fill("learning_rate", linear_schedule(rollout < 2048 || has_images() ? 2e-3 : 1e-3, 0),
                "the policy settles as the run ends");
    draft_.fill("adaptive_kl", 0.02, "it lowers that rate where it is too high");
    fill_network(small_spaces() ? 64 : 128, "elu");
    const auto has = [&](const char* key) { return draft_.has(key); };
    if (has_images() && std::ranges::none_of(critic_options, has))
      draft_.fill("shared_trunk", true, "the convolutions then run once");
    if (discrete()) {
      draft_.fill("entropy_coefficient", linear_schedule(0.01, 0),
                  "no choice is given up too early");
      if (!draft_.has("normalize_advantages") && draft_.count("batch_size") > 1)
        draft_.fill("advantage_floor", 0.02, "a solved task stays solved");
      return;
    }
    // The geometric mean of a deviation that suits the bounds, and one that suits actions near 1.
    const double deviation = wide_bounds() ? 0.4 / std::sqrt(action_reach()) : 0.4;
    draft_.fill("distribution", {{"type", "squashed_gaussian"}, {"initial_deviation", deviation}},
                wide_bounds() ? "useful actions may be much smaller than such wide bounds"
                              : "the units of a bounded action then do not matter");
  }

  void fill_pqn() {
    fill_rollouts();
    draft_.fill("learning_rate", linear_schedule(1e-3, 0), "the values settle as the run ends");
    draft_.fill("epsilon", linear_schedule(1, 0.02, 0.3), "it explores most in the first third");
    fill_network(small_spaces() ? 64 : 128, "relu");
  }

  void fill_sac() {
    draft_.fill("warmup_steps", std::min<std::int64_t>(steps_ / 10, 5000),
                "the normalisers start from enough steps");
    draft_.fill("noise_steps", 64, "exploration can then build up momentum");
    draft_.fill("update_every",
                std::max<std::int64_t>(1, steps_ / (small_spaces() ? 50'000 : 200'000)),
                "further updates would cost more time than they gain");
    draft_.fill("batch_size", small_spaces() ? 128 : 256, "it suits spaces of this size");
    draft_.fill("alpha", 0.01, "it suits normalised rewards");
    draft_.fill("n_step", 3, "a reward reaches earlier steps sooner");
    draft_.fill("tau", 0.01, "the targets keep up with a short run");
    fill_network(small_spaces() ? 64 : 256, "relu");
    if (draft_.given("network.module").is_null() && !draft_.given("network.hidden").empty())
      draft_.fill("network.layer_norm", true, "it keeps the critics stable");
  }

  static constexpr std::array critic_options{"critic_network", "critic_learning_rate",
                                             "critic_optimizer", "critic_only"};

  ConfigDraft& draft_;
  const EnvironmentSpec& spec_;
  const std::vector<Field>& observations_;
  const std::vector<Field>& actions_;
  std::int64_t steps_;
};

}  // namespace

void apply_automatic_rules(ConfigDraft& draft, const EnvironmentSpec& spec, std::int64_t steps) {
  AutomaticRules(draft, spec, steps).apply();
}

}  // namespace tandem::detail
