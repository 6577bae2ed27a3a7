#include "tandem/env/games/team_fight.hpp"

#include <algorithm>
#include <cmath>

#include "tandem/env/detail/state_bytes.hpp"

namespace tandem {
namespace {

constexpr float field_side = 10;
constexpr float shot_range = 3;
constexpr float stride = 0.5F;
constexpr std::int32_t full_health = 6;
constexpr std::int32_t fight_steps = 60;
constexpr int first_shot = 5;
constexpr std::array<const char*, 2> team_names{"red", "blue"};

Index team_of(PlayerId player) { return player / TeamFight::team_size; }
PlayerId enemy_of(PlayerId player, Index number) {
  return (1 - team_of(player)) * TeamFight::team_size + number;
}
/// The sign of x that is forward for that player.
float facing(PlayerId player) { return team_of(player) == 0 ? 1 : -1; }
float health_share(std::int32_t health) { return static_cast<float>(health) / full_health; }

}  // namespace

GameSpec TeamFight::spec() {
  GameSpec made{.state = Box({std::tuple_size_v<State>}, -1, 1), .scripts = {"nearest"}};
  const EnvironmentSpec spaces{.observation = Box({std::tuple_size_v<Observation>}, -5, 5),
                               .action = Discrete(action_count),
                               .masked = true};
  for (const char* team : team_names) {
    for (Index i = 0; i < team_size; ++i)
      made.players.push_back({detail::text(team, "_", i), spaces, team});
  }
  return made;
}

void TeamFight::reset(std::uint64_t seed, GameTurn& turn) {
  Random random(seed);
  steps_ = 0;
  for (PlayerId player = 0; player < unit_count; ++player) {
    const auto behind = static_cast<float>(random.uniform(2, 4));
    units_[player] = {field_side / 2 - facing(player) * behind,
                      static_cast<float>(random.uniform(2, 8)), full_health};
    turn.ask(player);
  }
}

void TeamFight::step(GameTurn& turn) {
  const std::array<Unit, unit_count> before = units_;
  for (PlayerId player = 0; player < unit_count; ++player) {
    if (before[player].health == 0) continue;
    const int action = turn.action(player).index();
    Unit& unit = units_[player];
    if (action >= first_shot) {
      Unit& target = units_[enemy_of(player, action - first_shot)];
      if (target.health == 0) continue;
      --target.health;
      turn.reward_team(team_names[team_of(player)], 1.0 / (team_size * full_health));
    } else if (action > 0) {
      const float way = action % 2 == 1 ? stride : -stride;
      float& place = action <= 2 ? unit.x : unit.y;
      place = std::clamp(place + (action <= 2 ? facing(player) * way : way), 0.0F, field_side);
    }
  }
  for (PlayerId player = 0; player < unit_count; ++player)
    units_[player].health > 0 ? turn.ask(player) : turn.leave(player);
  if (++steps_ < fight_steps && stands(0) && stands(1)) return;

  turn.terminate();
  turn.set_winner(GameTurn::nobody);
  if (stands(0) == stands(1)) return;
  const Index winners = stands(0) ? 0 : 1;
  turn.set_winner(winners * team_size);
  turn.reward_team(team_names[winners], 1);
}

TeamFight::Observation TeamFight::observe(PlayerId player) const {
  const Unit& own = units_.at(player);
  Observation seen{facing(player) * (2 * own.x / field_side - 1), 2 * own.y / field_side - 1,
                   health_share(own.health), static_cast<float>(steps_) / fight_steps};
  auto next = seen.begin() + 4;
  const auto add = [&](PlayerId other) {
    const Unit& unit = units_[other];
    const std::array numbers{facing(player) * (unit.x - own.x) / shot_range,
                             (unit.y - own.y) / shot_range, health_share(unit.health),
                             distance(player, other) / shot_range};
    if (unit.health > 0) std::ranges::copy(numbers, next);
    next += std::ssize(numbers);
  };
  for (Index i = 1; i < team_size; ++i) add(team_of(player) * team_size + (player + i) % team_size);
  for (Index i = 0; i < team_size; ++i) add(enemy_of(player, i));
  return seen;
}

std::array<bool, TeamFight::action_count> TeamFight::mask(PlayerId player) const {
  std::array<bool, action_count> legal{};
  std::fill_n(legal.begin(), first_shot, true);
  for (Index i = 0; i < team_size; ++i) {
    const PlayerId enemy = enemy_of(player, i);
    legal[first_shot + i] = units_.at(enemy).health > 0 && distance(player, enemy) <= shot_range;
  }
  return legal;
}

TeamFight::State TeamFight::state() const {
  State all{};
  for (PlayerId player = 0; player < unit_count; ++player) {
    const Unit& unit = units_[player];
    if (unit.health == 0) continue;
    all[3 * player] = 2 * unit.x / field_side - 1;
    all[3 * player + 1] = 2 * unit.y / field_side - 1;
    all[3 * player + 2] = health_share(unit.health);
  }
  all.back() = static_cast<float>(steps_) / fight_steps;
  return all;
}

int TeamFight::script(std::string_view name, PlayerId player, Random& /*random*/) const {
  if (name != "nearest") detail::refuse(detail::unknown_name("script", name, spec().scripts));
  const auto remoteness = [&](int number) {
    const PlayerId enemy = enemy_of(player, number);
    return units_.at(enemy).health > 0 ? distance(player, enemy) : 2 * field_side;
  };
  const int nearest = std::ranges::min(std::array{0, 1, 2}, {}, remoteness);
  if (remoteness(nearest) <= shot_range) return first_shot + nearest;
  const Unit& target = units_[enemy_of(player, nearest)];
  const float ahead = facing(player) * (target.x - units_[player].x);
  const float aside = target.y - units_[player].y;
  if (std::abs(ahead) >= std::abs(aside)) return ahead > 0 ? 1 : 2;
  return aside > 0 ? 3 : 4;
}

float TeamFight::distance(PlayerId one, PlayerId other) const {
  const float x = units_[one].x - units_[other].x;
  const float y = units_[one].y - units_[other].y;
  return std::sqrt(x * x + y * y);
}

bool TeamFight::stands(Index team) const {
  return std::ranges::any_of(std::span(units_).subspan(team * team_size, team_size),
                             [](const Unit& unit) { return unit.health > 0; });
}

void TeamFight::draw_frame(Canvas& canvas) const {
  constexpr Index scale = 28;
  constexpr double margin = 20;
  constexpr std::array<Canvas::Rgb, 2> colours{{{225, 70, 50}, {50, 115, 210}}};
  canvas.start({.width = 320, .height = 320, .step_seconds = 0.2});
  for (PlayerId player = 0; player < unit_count; ++player) {
    const Unit& unit = units_[player];
    const Canvas::Point centre{margin + scale * double{unit.x}, margin + scale * double{unit.y}};
    canvas.disc(centre, 8, unit.health > 0 ? colours[team_of(player)] : Canvas::Rgb{205, 205, 210});
    if (unit.health == 0) continue;
    canvas.rectangle({centre.x - 12, centre.y - 16},
                     {centre.x - 12 + 24 * health_share(unit.health), centre.y - 12},
                     {60, 170, 90});
  }
}

std::vector<std::byte> TeamFight::save_state() const { return detail::pack_state(units_, steps_); }

void TeamFight::load_state(std::span<const std::byte> state) {
  TeamFight loaded;
  detail::unpack_state(state, loaded.units_, loaded.steps_);
  const auto sound = [](const Unit& unit) {
    return unit.x >= 0 && unit.x <= field_side && unit.y >= 0 && unit.y <= field_side &&
           unit.health >= 0 && unit.health <= full_health;
  };
  if (!std::ranges::all_of(loaded.units_, sound) || loaded.steps_ < 0 ||
      loaded.steps_ > fight_steps)
    detail::refuse("the saved state is not one of a team fight");
  *this = loaded;
}

}  // namespace tandem
