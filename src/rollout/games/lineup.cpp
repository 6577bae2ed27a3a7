#include "rollout/games/lineup.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/attempt.hpp"
#include "platform/paths.hpp"
#include "policy/sampling.hpp"
#include "tandem/env/detail/game_batch.hpp"

namespace tandem::detail {
namespace {

Policy load_fixed_policy(const std::string& name, const GameSpec& game) {
  if (std::error_code ignored; std::filesystem::exists(path_of(name), ignored))
    return load_policy_or_run(path_of(name));
  std::vector<std::string> known = game.scripts;
  known.emplace_back(random_player);
  refuse(unknown_name("player", name, known), "; or give the path of a policy or a run");
}

}  // namespace

const EnvironmentSpec* Controller::spaces() const {
  if (learner != nullptr) return &learner->spec().policy.environment;
  return policy ? &policy->policy().training_spec() : nullptr;
}

Lineup::Lineup(GameSpec game) : game_(std::move(game)) {
  std::map<std::string, Index> numbers;
  for (const PlayerSpec& player : game_.players)
    teams_.push_back(numbers.try_emplace(player.team, std::ssize(numbers)).first->second);
  team_count_ = std::ssize(numbers);
}

std::vector<Index> Lineup::scored_teams(const Seating& seating) const {
  std::set<Index> teams;
  for (PlayerId player = 0; player < std::ssize(seating); ++player) {
    if (controllers_[seating[player]].scored) teams.insert(team_of(player));
  }
  return {teams.begin(), teams.end()};
}

Index Lineup::add(Controller controller) {
  if (controller.policy && controller.temperature > 0)
    require_sampling(data_of(controller.policy->policy()));
  controllers_.push_back(std::move(controller));
  return size() - 1;
}

Index Lineup::add(const PlayerChoice& fixed, std::string_view key) {
  PlayerChoice choice = fixed;
  FieldVisitor().add(key, choice, {});
  try {
    if (!choice.learner.empty()) refuse("it has to be a fixed player, not a learner");
    Controller made{.name = choice.fixed,
                    .temperature = choice.temperature,
                    .scripted = std::ranges::count(game_.scripts, choice.fixed) > 0};
    if (!made.scripted && choice.fixed != random_player) {
      made.policy = std::make_unique<FrozenPolicy>(
          choice.policy ? *choice.policy : load_fixed_policy(choice.fixed, game_));
    } else if (choice.temperature != 0) {
      refuse("a temperature is for a saved policy, not for '", choice.fixed, "'");
    }
    return add(std::move(made));
  } catch (const InputError& error) {
    refuse(key, ": ", error.what());
  }
}

/// By the name that a config would give it, the player's or its team's; or else the one that fits.
Index Lineup::find_learner(const std::vector<Index>& learners, PlayerId player,
                           const std::string& usual_name) const {
  const PlayerSpec& own = game_.players[player];
  const auto name_of = [&](Index learner) { return controllers_[learner].name; };
  for (const std::string& name : {usual_name, own.name, own.team}) {
    if (const auto found = std::ranges::find(learners, name, name_of); found != learners.end())
      return *found;
  }
  const auto fits = [&](Index learner) { return misfit(learner, player).empty(); };
  if (learners.size() == 1) return learners.front();
  if (std::ranges::count_if(learners, fits) == 1) return *std::ranges::find_if(learners, fits);
  refuse("it is not clear which agent plays player '", own.name,
         "'; name one after the player or its team, or give its 'learner' in 'players'");
}

Seating Lineup::seat(const std::vector<Index>& learners, const PlayerChoices& choices,
                     bool share_policies) {
  const std::vector<const PlayerChoice*> chosen = choices_by_player(game_, choices);
  const std::vector<std::string> names = learner_names(game_, choices, share_policies);
  std::map<std::string, Index> by_name;
  for (const Index learner : learners) by_name[controllers_[learner].name] = learner;
  std::map<const PlayerChoice*, Index> fixed;
  Seating seating;
  for (PlayerId player = 0; player < std::ssize(names); ++player) {
    const std::string& name = names[player];
    if (name.empty()) {
      if (!fixed.contains(chosen[player]))
        fixed[chosen[player]] = add(*chosen[player], "players." + game_.players[player].name);
      seating.push_back(fixed[chosen[player]]);
    } else if (chosen[player] == nullptr && share_policies) {
      seating.push_back(find_learner(learners, player, name));
    } else {
      // A lone agent has no name, and takes the first that is asked for.
      if (auto lone = by_name.extract("")) by_name[name] = lone.mapped();
      if (!by_name.contains(name))
        refuse("player '", game_.players[player].name, "' needs an agent named '", name,
               "'; pass train() a map of agents, such as Config::make_agents() gives");
      seating.push_back(by_name[name]);
    }
  }
  for (const Index learner : learners) {
    if (std::ranges::count(seating, learner) == 0)
      refuse("the agent '", controllers_[learner].name, "' plays no player of the game");
  }
  require_fit(seating);
  return seating;
}

std::vector<Seating> Lineup::alternate(const Seating& home, const Seating& rival) const {
  if (team_count_ < 2) refuse("all players of the game are in one team, so there is no opponent");
  std::vector<Seating> seatings;
  std::string obstacle = "no player is scored";
  for (const Index team : scored_teams(home)) {
    Seating seating = rival;
    for (PlayerId player = 0; player < std::ssize(seating); ++player) {
      if (team_of(player) == team) seating[player] = home[player];
    }
    obstacle = misfit(seating);
    if (obstacle.empty()) seatings.push_back(std::move(seating));
  }
  if (seatings.empty()) refuse(obstacle);
  return seatings;
}

std::string Lineup::misfit(Index controller, PlayerId player) const {
  const Controller& one = controllers_[controller];
  const EnvironmentSpec* spaces = one.spaces();
  const PlayerSpec& own = game_.players[player];
  if (spaces == nullptr || *spaces == own.spaces) return {};
  const std::string who = text(one.learner != nullptr ? "the agent" : "the policy",
                               one.name.empty() ? "" : text(" '", one.name, "'"));
  const Result<bool> fits = attempt([&] {
    const std::vector<Field>& fields = spaces->observation.fields();
    const bool with_state = game_.state.size() > 0 && fields.back().name == state_field;
    require_same(*spaces, with_state ? game_.spaces_with_state(player) : own.spaces, who);
    if (one.learner != nullptr &&
        std::ranges::count(one.learner->spec().policy.critic_only, state_field) == 0)
      refuse(who, " would act on the game's state; add \"state\" to its critic_only");
    return true;
  });
  return fits ? "" : text("for player '", own.name, "', ", fits.error());
}

std::string Lineup::misfit(const Seating& seating) const {
  std::string obstacle;
  for (PlayerId player = 0; player < std::ssize(seating) && obstacle.empty(); ++player)
    obstacle = misfit(seating[player], player);
  return obstacle;
}

void Lineup::require_fit(const Seating& seating) const {
  if (const std::string obstacle = misfit(seating); !obstacle.empty()) refuse(obstacle);
}

bool Lineup::needs_state(const Seating& seating) const {
  for (PlayerId player = 0; player < std::ssize(seating); ++player) {
    const EnvironmentSpec* spaces = controllers_[seating[player]].spaces();
    if (spaces != nullptr &&
        spaces->observation.size() > game_.players[player].spaces.observation.size())
      return true;
  }
  return false;
}

}  // namespace tandem::detail
