#include "rollout/games/player_choices.hpp"

#include <algorithm>
#include <set>

#include "tandem/env/detail/game_batch.hpp"

namespace tandem {

void PlayerChoice::fields(Fields& table) {
  const bool reading = detail::is_reading(table);
  if (reading || learner.empty())
    table.add("fixed", fixed,
              "random, one of the game's scripts, or the path of a saved policy or run.");
  if (reading || !learner.empty())
    table.add("learner", learner, "A name for a learning policy. Players with one name share it.");
  if (reading || temperature != 0)
    table.add("temperature", temperature, "How random a saved policy's actions are.",
              Range::between(0, 1e6));
  if ((fixed.empty() ? 0 : 1) + (policy ? 1 : 0) + (learner.empty() ? 0 : 1) != 1)
    table.refuse("needs exactly one of 'fixed' and 'learner', or in C++ 'policy'");
  if (!learner.empty() && temperature != 0)
    table.refuse("has a temperature, which is for a saved policy and not for a learner");
}

namespace detail {
namespace {

bool suits_a_file_name(char letter) {
  return std::string_view("/\\:*?\"<>|").find(letter) == std::string_view::npos &&
         static_cast<unsigned char>(letter) >= ' ';
}

/// A name for the learner of those players, which is none of `taken`.
std::string group_name(const GameSpec& game, const std::vector<PlayerId>& group,
                       const std::set<std::string>& taken) {
  const PlayerSpec& first = game.players[group.front()];
  const auto in_team = [&](PlayerId player) { return game.players[player].team == first.team; };
  const bool is_team =
      std::ranges::all_of(group, in_team) &&
      std::ranges::count(game.players, first.team, &PlayerSpec::team) == std::ssize(group);
  std::string name = group.size() == 1 || !is_team ? first.name : first.team;
  if (group.size() > 1 && !is_team) {
    // What is left of "adversary_0" and "adversary_1".
    name.resize(name.find_last_not_of("0123456789_- ") + 1);
    const auto has_it = [&](PlayerId player) {
      return game.players[player].name.starts_with(name);
    };
    const auto is_it = [&](const PlayerSpec& one) { return one.name == name || one.team == name; };
    if (name.empty() || !std::ranges::all_of(group, has_it) ||
        std::ranges::any_of(game.players, is_it))
      name = "shared";
  }
  std::ranges::replace_if(name, std::not_fn(suits_a_file_name), '_');
  std::string unique = name;
  for (int number = 2; taken.contains(lower_case(unique)); ++number)
    unique = text(name, "-", number);
  return unique;
}

}  // namespace

void add_players(Fields& table, PlayerChoices& choices) {
  std::map<std::string, std::optional<PlayerChoice>> given(choices.begin(), choices.end());
  table.add("players", given,
            "In a game: who plays a player, a team, or the players whose names match as in red_*.");
  choices.clear();
  for (const auto& [key, choice] : given) {
    if (choice) choices[key] = *choice;
  }
}

void require_learner_name(const std::string& name) {
  if (name.empty() || !std::ranges::all_of(name, suits_a_file_name))
    refuse("the learner's name '", name, "' cannot be part of a file's name; choose another");
}

std::vector<const PlayerChoice*> choices_by_player(const GameSpec& game,
                                                   const PlayerChoices& choices) {
  std::vector<const PlayerChoice*> chosen(game.players.size());
  std::vector<std::size_t> closeness(game.players.size());
  for (const auto& [key, choice] : choices) {
    bool used = false;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      const PlayerSpec& player = game.players[i];
      const bool fits =
          key.ends_with('*') && player.name.starts_with(key.substr(0, key.size() - 1));
      const std::size_t own = key == player.name   ? std::string::npos
                              : key == player.team ? std::string::npos - 1
                              : fits               ? key.size()
                                                   : 0;
      used = used || own > 0;
      if (own <= closeness[i]) continue;
      closeness[i] = own;
      chosen[i] = &choice;
    }
    if (used) continue;
    std::set<std::string> known;
    for (const PlayerSpec& player : game.players) known.insert({player.name, player.team});
    refuse("'players' names an ",
           unknown_name("player or team", key, {known.begin(), known.end()}));
  }
  return chosen;
}

std::vector<std::string> learner_names(const GameSpec& game, const PlayerChoices& choices,
                                       bool share_policies) {
  const std::vector<const PlayerChoice*> chosen = choices_by_player(game, choices);
  std::vector<std::string> names(chosen.size());
  std::set<std::string> taken;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (chosen[i] == nullptr || chosen[i]->learner.empty()) continue;
    require_learner_name(names[i] = chosen[i]->learner);
    taken.insert(lower_case(names[i]));
    const PlayerSpec& first = game.players[std::ranges::find(names, names[i]) - names.begin()];
    if (first.spaces != game.players[i].spaces)
      refuse("the players '", first.name, "' and '", game.players[i].name,
             "' have different spaces, so they cannot share the learner '", names[i], "'");
  }
  for (PlayerId player = 0; player < std::ssize(names); ++player) {
    if (chosen[player] != nullptr || !names[player].empty()) continue;
    std::vector<PlayerId> group{player};
    for (PlayerId other = player + 1; share_policies && other < std::ssize(names); ++other) {
      if (chosen[other] == nullptr && game.players[other].spaces == game.players[player].spaces)
        group.push_back(other);
    }
    const std::string name = group_name(game, group, taken);
    taken.insert(lower_case(name));
    for (const PlayerId member : group) names[member] = name;
  }
  if (taken.empty()) refuse("'players' leaves no player of the game to learn");
  return names;
}

}  // namespace detail
}  // namespace tandem
