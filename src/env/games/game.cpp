#include "tandem/env/game.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/legal_action.hpp"
#include "tandem/env/detail/game_batch.hpp"
#include "tandem/nn/detail/row_layout.hpp"

namespace tandem {
namespace detail {
namespace {

template <class Work>
void about_player(const std::string& name, const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    refuse(name, ": ", error.what());
  }
}

PlayerId known_player(const GameSpec& spec, PlayerId player, const char* function) {
  if (player < 0 || player >= std::ssize(spec.players))
    refuse(function, " names player ", player, ", but the game's players are 0 to ",
           std::ssize(spec.players) - 1);
  return player;
}

TurnData::Player& player_in(TurnData& turn, PlayerId player, const char* function) {
  return turn.players[known_player(*turn.spec, player, function)];
}

bool leaves_a_choice(const Space& action, std::span<const float> masks) {
  for (const Field& field : action.fields()) {
    for (Index i = 0; field.kind == Kind::integer && !masks.empty() && i < field.size(); ++i) {
      const Index choices = field.choices(i);
      if (std::ranges::count(masks.first(choices), 0.0F) == choices) return false;
      masks = masks.subspan(choices);
    }
  }
  return true;
}

}  // namespace

GameSpec checked(GameSpec spec) {
  if (spec.players.empty()) refuse("the game's spec has no players");
  std::set<std::string> names;
  for (PlayerSpec& player : spec.players) {
    if (player.name.empty()) refuse("player ", names.size(), " of the game has no name");
    if (!names.insert(player.name).second)
      refuse("the game has two players named '", player.name, "'");
    about_player(text("player '", player.name, "'"), [&] { checked(player.spaces); });
    if (player.team.empty()) player.team = player.name;
  }
  if (spec.state.named()) refuse("the game's state has named fields, but has to be one array");
  if (std::ranges::count(spec.scripts, random_player) > 0)
    refuse("the game has a script named '", random_player, "', which is Tandem's own; rename it");
  if (spec.random_opening < 0)
    refuse("the game's random_opening is ", spec.random_opening, ", but must be at least 0");
  return spec;
}

void require_members(const GameSpec& spec, const GameMembers& members) {
  const auto masked =
      std::ranges::find_if(spec.players, [](const PlayerSpec& one) { return one.spaces.masked; });
  if (masked != spec.players.end() && !members.mask)
    refuse("the spaces of player '", masked->name,
           "' are masked, but the game has no mask(PlayerId)");
  if (masked == spec.players.end() && members.mask)
    refuse("the game has mask(), but no player's spaces have 'masked' set");
  if (spec.state.size() > 0 && !members.state)
    refuse("the game's spec has a state, but the game has no state() that returns numbers");
  if (!spec.scripts.empty() && !members.script)
    refuse("the game's spec has scripts, but the game has no script(std::string_view name, ",
           "PlayerId player, Random& random) that returns an action");
}

void write_game_values(const TurnData& turn, PlayerId player, const char* function,
                       const Values& values, const Space* space, std::span<float> row) {
  if (values.size() != std::ssize(row))
    refuse(function, " gave ", values.size(), " values",
           player == GameTurn::nobody ? "" : " for " + turn.name_of(player), ", but the spec has ",
           row.size());
  values.copy_to(row);
  if (space == nullptr) return;
  if (const Space* order = other_order(function, *space, extents_of(values)))
    copy_by_name(*order, values, *space, row);
}

TurnData::TurnData(const GameSpec& game) : spec(&game), state(game.state.size()) {
  players.reserve(game.players.size());
  for (const PlayerSpec& player : game.players) {
    players.push_back({.action = Action(player.spaces.action),
                       .row = std::vector<float>(player.spaces.observation.size() + state.size()),
                       .mask = std::vector<float>(player.spaces.mask_size())});
  }
}

std::string TurnData::name_of(PlayerId player) const {
  return text("player '", spec->players[player].name, "'");
}

void TurnData::begin() {
  over = true;
  advance();
  info.clear();
  winner.reset();
  active = true;
}

void TurnData::advance() {
  for (Player& one : players) {
    one.moves = one.asked && !over;
    one.playing = one.moves || (one.playing && !over && !one.leaves && !one.truncated);
    one.asked = one.leaves = one.truncated = false;
    one.reward = 0;
  }
  active = !std::exchange(over, false);
}

std::optional<std::string> TurnData::complete() {
  if (!over && std::ranges::none_of(players, &Player::asked))
    refuse("the game asked no player to move, and did not end; call ask(), or terminate()");
  for (PlayerId player = 0; player < std::ssize(players); ++player) {
    Player& one = players[player];
    if (!std::isfinite(static_cast<float>(one.reward)))
      return text("the reward of ", name_of(player), " is ", one.reward,
                  ", but must be finite as a float");
    if (!sees(player)) continue;
    if (!all_finite(observation(player)))
      return text("the observation of ", name_of(player), " is not finite");
    if (wants_state) {
      if (!all_finite(state)) return "the game's state is not finite";
      std::ranges::copy(state, one.row.end() - std::ssize(state));
    }
    if (leaves_a_choice(one.action.space(), one.mask)) continue;
    if (one.asked && !over)
      refuse(name_of(player), " is asked to move, but its mask allows no action");
    // Many games allow nothing to a player whose turn it is not.
    std::ranges::fill(one.mask, 1.0F);
  }
  return std::nullopt;
}

void TurnData::require_observation(PlayerId player) const {
  const Player& one = players[player];
  const RowLayout layout(wants_state ? spec->spaces_with_state(player)
                                     : spec->players[player].spaces);
  std::vector<float> frame(layout.frame_width());
  about_player(name_of(player), [&] {
    layout.pack(std::span(one.row).first(layout.spec().observation.size()), one.mask,
                RowLayout::State::live, frame);
  });
}

void TurnData::require_legal(PlayerId player, std::string_view whose) const {
  const Player& one = players[player];
  try {
    require_legal_action<float>(one.action.space(), one.action, one.mask);
  } catch (const InputError& error) {
    refuse("the script ", whose, " for ", name_of(player), ": ", error.what());
  }
}

EnvironmentSpec GameBatch::spec() const {
  const std::vector<PlayerSpec>& players = game().players;
  for (const PlayerSpec& player : players) {
    if (player.spaces != players.front().spaces)
      refuse("the game's players '", players.front().name, "' and '", player.name,
             "' have different spaces, so one agent or policy cannot serve both");
  }
  return players.front().spaces;
}

void GameBatch::reset(Index /*index*/, std::uint64_t /*seed*/, const StepBuffers& /*out*/) {
  refuse("this is a game of several players, and cannot be stepped as an environment for one");
}

void GameBatch::step(ConstMatrixView /*actions*/, const StepBuffers& out) { reset(0, 0, out); }

}  // namespace detail

using detail::refuse;

EnvironmentSpec GameSpec::spaces_with_state(PlayerId player) const {
  const PlayerSpec& own = players[detail::known_player(*this, player, "spaces_with_state()")];
  if (state.fields().size() != 1) refuse("the game's spec needs a state of one array");
  std::vector<Field> fields = own.spaces.observation.fields();
  if (std::ranges::count(fields, detail::state_field, &Field::name) > 0)
    refuse("player '", own.name, "' observes a field named 'state', which is the name that the ",
           "game's state gets; rename the field");
  if (!own.spaces.observation.named()) fields.at(0).name = "observation";
  fields.emplace_back(state.fields().front()).name = detail::state_field;
  return {detail::with_fields(own.spaces.observation, std::move(fields)), own.spaces.action,
          own.spaces.masked};
}

const Action& GameTurn::action(PlayerId player) const {
  const detail::TurnData::Player& one = detail::player_in(data_, player, "action()");
  if (!one.moves)
    refuse("the game wants the action of ", data_.name_of(player),
           ", whose turn it is not; only those whom the previous step asked have one");
  return one.action;
}

void GameTurn::ask(PlayerId player) { detail::player_in(data_, player, "ask()").asked = true; }

void GameTurn::reward(PlayerId player, double amount) {
  detail::player_in(data_, player, "reward()").reward += amount;
}

void GameTurn::reward_team(std::string_view team, double amount) {
  const std::vector<PlayerSpec>& players = data_.spec->players;
  if (std::ranges::count(players, team, &PlayerSpec::team) == 0) {
    std::set<std::string> teams;
    for (const PlayerSpec& player : players) teams.insert(player.team);
    refuse("reward_team() names an ",
           detail::unknown_name("team", team, {teams.begin(), teams.end()}));
  }
  for (std::size_t i = 0; i < players.size(); ++i) {
    if (players[i].team == team) data_.players[i].reward += amount;
  }
}

void GameTurn::leave(PlayerId player) { detail::player_in(data_, player, "leave()").leaves = true; }

void GameTurn::terminate() {
  data_.over = true;
  for (detail::TurnData::Player& one : data_.players) one.leaves = true;
}

void GameTurn::truncate() {
  data_.over = true;
  for (detail::TurnData::Player& one : data_.players) one.truncated = true;
}

void GameTurn::truncate(PlayerId player) {
  detail::player_in(data_, player, "truncate()").truncated = true;
}

void GameTurn::set_winner(PlayerId player) {
  data_.winner =
      player == nobody ? nobody : detail::known_player(*data_.spec, player, "set_winner()");
}

}  // namespace tandem
