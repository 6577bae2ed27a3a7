// docs/auto.md describes these rules, and docs/results.md has their scores.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "config/automatic.hpp"
#include "nn/embedders.hpp"

namespace tandem::detail {
namespace {

bool is_real(const Field& field) { return field.kind == Kind::real; }
bool is_bounded_real(const Field& field) { return is_real(field) && field.bounded(); }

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
    const bool needs_huber = algorithm == "td7" || !draft_.given("quantiles").is_null();
    if (needs_huber && draft_.given("normalize_rewards") == true)
      draft_.fill("loss", {{"type", "huber"}, {"threshold", 0.01}}, "it suits normalised rewards");
    if (algorithm == "ppo") fill_ppo();
    if (algorithm == "sac") fill_sac();
    if (algorithm == "dqn") fill_dqn();
    if (algorithm == "pqn") fill_pqn();
  }

 private:
  bool discrete() const { return std::ranges::none_of(actions_, is_real); }
  Index actuators() const {
    Index count = 0;
    for (const Field& field : actions_) count += is_real(field) ? field.size() : 0;
    return count;
  }
  bool has_images() const { return std::ranges::any_of(observations_, is_image); }
  bool small_spaces() const { return spec_.observation.size() + spec_.action.size() <= 8; }

  /// Whether a replay's updates would take minutes rather than hours.
  bool few_steps() const {
    return steps_ <= 500'000 && draft_.count("environments").value_or(1) <= 32;
  }

  /// The greatest bound of an action that may be positive or negative, and at least 1.
  double action_reach() const {
    double reach = 1;
    for (const Field& field : actions_) {
      for (Index i = 0; is_bounded_real(field) && i < field.size(); ++i)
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
    const auto counted = [](const Field& field) { return field.kind == Kind::integer; };
    if (!draft_.given("network.recurrent").is_null())
      return choose("ppo", "it trains recurrent networks");
    if (discrete() && std::ranges::all_of(observations_, counted)) {
      return choose(few_steps() ? "dqn" : "pqn",
                    "with finitely many states, Q-learning keeps trying every action");
    }
    if (!std::ranges::all_of(actions_, is_bounded_real))
      return choose("ppo", "it takes these actions");
    if (!few_steps() || has_images()) return choose("ppo", "it costs least for each step");
    if (wide_bounds()) return choose("ppo", "it can find small actions within wide bounds");
    choose("sac", "it learns most from few steps");
  }

  void fill_network() {
    if (!draft_.given("network.module").is_null()) return;
    const Index width = small_spaces() ? 64 : 128;
    const Json hidden =
        has_images() ? Json{spec_.observation.size() > 4096 ? 512 : 128} : Json{width, width};
    draft_.fill("network.hidden", hidden, "it suits spaces of this size");
  }

  /// Returns the steps in a rollout.
  std::int64_t fill_rollouts() {
    draft_.fill("environments", round_size(steps_ / 125'000, 8, 64),
                "a rollout then has several episodes");
    // More are refused when the config is read.
    const std::int64_t environments =
        std::min<std::int64_t>(draft_.count("environments").value_or(1), 1'000'000);
    draft_.fill("rollout_steps",
                std::max({round_size(steps_ / 96, 256, 1024), round_size(steps_ / 400, 1, 16'384),
                          24 * environments, draft_.count("batch_size").value_or(1)}),
                "a few hundred rollouts, with at least 24 steps of each environment");
    return draft_.count("rollout_steps").value_or(1);
  }

  void fill_ppo() {
    const std::int64_t rollout = fill_rollouts();
    draft_.fill("batch_size", std::min(rollout, std::clamp<std::int64_t>(rollout / 8, 64, 32'768)),
                "about eight minibatches in an epoch");
    const bool costly = has_images() || steps_ > 4'000'000;
    draft_.fill("epochs", costly ? 4 : 10,
                costly ? "more would cost more time than they gain" : "each step is used well");
    const bool short_run = steps_ < 500'000;
    draft_.fill("learning_rate", linear_schedule(short_run || has_images() ? 2e-3 : 1e-3, 0),
                "the policy settles as the run ends");
    draft_.fill("adaptive_kl", 0.02, "it lowers that rate where it is too high");
    const auto look_ahead = [&](double gamma, double lambda, std::string_view reason) {
      draft_.fill("gamma", gamma, reason);
      draft_.fill("lambda", lambda, reason);
    };
    if (short_run && !discrete())
      look_ahead(0.98, 0.9, "a short run needs estimates with little variance");
    if (!short_run && discrete() && !has_images())
      look_ahead(0.995, 0.98,
                 "one choice does little, and a long run can afford to look far ahead");
    if (!short_run && discrete() && has_images())
      look_ahead(0.995, 0.8,
                 "rewards may be far apart, and noisy estimates slow convolutions down");
    if (!short_run && actuators() > 4)
      draft_.fill("lambda", 0.9, "the noise of many actuators adds up in a long estimate");
    fill_network();
    if (draft_.given("network.module").is_null())
      draft_.fill("network.activation", has_images() || small_spaces() ? "relu" : "elu",
                  "it suits these spaces");
    const auto has = [&](const char* key) { return draft_.has(key); };
    if (has_images() && std::ranges::none_of(critic_options, has))
      draft_.fill("shared_trunk", true, "the convolutions then run once");
    fill_ppo_exploration();
  }

  void fill_ppo_exploration() {
    // A deviation shrinks only so fast. So within wide bounds a short run starts narrow, down to
    // one that suits actions near 1.
    const double share =
        std::max({std::pow(static_cast<double>(steps_) / 150'000, 2), 1 / action_reach(), 1e-4});
    const bool narrow = wide_bounds() && share < 1;
    if (!narrow && actuators() < 8) {
      const double bonus = std::min(0.01, 0.03 / static_cast<double>(spec_.action.size()));
      draft_.fill("entropy_coefficient", linear_schedule(bonus, 0),
                  "the policy does not settle too early");
    }
    if (discrete()) {
      if (!draft_.has("normalize_advantages") && draft_.count("batch_size") > 1)
        draft_.fill("advantage_floor", 0.02, "a solved task stays solved");
      return;
    }
    if (std::ranges::none_of(actions_, is_bounded_real)) return;
    // The noise of many actuators adds up.
    const double usual = actuators() <= 4 ? 0.6 : actuators() < 8 ? 0.5 : 0.4;
    draft_.fill(
        "distribution",
        {{"type", "squashed_gaussian"}, {"initial_deviation", narrow ? usual * share : usual}},
        narrow ? "useful actions may be far smaller than such bounds, and the run is short"
               : "the units of a bounded action then do not matter");
  }

  void fill_q_learning() {
    draft_.fill("learning_rate", linear_schedule(1e-3, 0), "the values settle as the run ends");
    draft_.fill("epsilon", linear_schedule(1, 0.02, 0.3), "it explores most in the first third");
    fill_network();
  }

  void fill_pqn() {
    fill_rollouts();
    fill_q_learning();
  }

  void fill_one_environment() {
    if (!draft_.has("samplers"))
      draft_.fill("environments", 1, "a replay needs no more, and threads then change no result");
  }

  void fill_dqn() {
    fill_one_environment();
    draft_.fill("update_every", 4, "further updates would cost more time than they gain");
    draft_.fill("target_every", 100, "the target keeps up with so few updates");
    draft_.fill("dueling", true, "a state's value is learned from all its actions");
    fill_q_learning();
  }

  void fill_sac() {
    fill_one_environment();
    draft_.fill("warmup_steps", std::min<std::int64_t>(steps_ / 20, 5000),
                "the normalisers start from enough steps");
    const std::int64_t updates = small_spaces() ? 50'000 : 200'000;
    if (!draft_.has("update_every") && !draft_.has("updates_per_round")) {
      const char* reason = "further updates would cost more time than they gain";
      steps_ >= updates
          ? draft_.fill("update_every", std::min<std::int64_t>(steps_ / updates, 16), reason)
          : draft_.fill("updates_per_round", std::min<std::int64_t>(updates / steps_, 4), reason);
    }
    draft_.fill("n_step", small_spaces() ? 3 : 2, "a reward reaches earlier steps sooner");
    draft_.fill("tau", 0.01, "the targets keep up with a short run");
    draft_.fill("alpha", 0.01, "it suits normalised rewards");
    if (spec_.action.size() <= 2) {
      draft_.fill("noise_steps", 64, "so few actuators may have to build up momentum");
    } else if (!draft_.has("learn_alpha")) {
      draft_.fill("target_entropy", -0.5 * static_cast<double>(spec_.action.size()),
                  "the policy does not settle too early");
    }
    fill_network();
    const bool has_hidden =
        draft_.given("network.module").is_null() && !draft_.given("network.hidden").empty();
    if (has_hidden) draft_.fill("network.layer_norm", true, "it keeps the critics stable");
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

void apply_automatic_rules(ConfigDraft& draft, const GameSpec& game, PlayerId player,
                           std::int64_t steps) {
  draft.fill("algorithm", "ppo",
             "it learns only from fresh games, and so follows players who change");
  if (game.state.size() > 0 && !is_image(game.state.fields().front()) && !draft.has("shared_trunk"))
    draft.fill("critic_only", Json::array({state_field}), "the critic then sees the whole game");
  apply_automatic_rules(draft, game.players[player].spaces, steps);
}

}  // namespace tandem::detail
