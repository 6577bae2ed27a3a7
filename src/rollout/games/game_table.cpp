#include "rollout/games/game_table.hpp"

#include <algorithm>

namespace tandem::detail {

GameTable::GameTable(GameBatch& games, Index index_in_batch, Index number)
    : batch(&games), index(index_in_batch), copy(number), seats(games.game().players.size()) {}

std::span<const float> GameTable::observation(const Lineup& lineup, PlayerId player) const {
  return std::span(turn->players[player].row)
      .first(lineup[seating[player]].spaces()->observation.size());
}

void GameTable::count_round(const Lineup& lineup) {
  const Index players = std::ssize(seats);
  for (PlayerId mover = 0; mover < players; ++mover) {
    if (!turn->players[mover].moves || !seats[mover].moved_in_round) continue;
    for (PlayerId member = 0; member < players; ++member) {
      if (lineup.team_of(member) != lineup.team_of(mover)) continue;
      Seat& seat = seats[member];
      seat.moved_in_round = false;
      if (seat.awaiting && !turn->players[member].playing)
        seat.weight *= lineup[seating[member]].learner->driver().gamma();
    }
  }
  for (PlayerId player = 0; player < players; ++player) {
    if (turn->players[player].moves) seats[player].moved_in_round = seats[player].took_part = true;
  }
}

void GameTable::settle(const Lineup& lineup, std::span<const float> unseen,
                       std::span<std::vector<StepReport>> reports) {
  for (PlayerId player = 0; player < std::ssize(seats); ++player) {
    const TurnData::Player& said = turn->players[player];
    Seat& seat = seats[player];
    seat.total += said.reward;
    const bool left = said.leaves || !said.playing;
    if (left || said.truncated) seat.memory.clear();
    if (!seat.awaiting) continue;
    seat.pending += seat.weight * said.reward;
    const bool truncated = said.truncated && !left;
    if (!said.asked && !truncated && !turn->over) continue;

    const bool terminated = left || (turn->over && !truncated);
    const std::span<const float> seen = observation(lineup, player);
    reports[seating[player]].push_back(
        {.stream = stream_of(player),
         .reward = std::exchange(seat.pending, 0),
         .next_observation = terminated ? unseen.first(seen.size()) : seen,
         .terminated = terminated,
         .truncated = truncated,
         .next_mask = terminated ? Values() : Values(said.mask)});
    seat.awaiting = false;
    seat.weight = 1;
  }
}

template <class Counts>
double GameTable::mean_return(const Counts& counts) const {
  std::array<double, 2> sums{};  // Of those who did not take part, and of those who did.
  std::array<double, 2> numbers{};
  for (PlayerId player = 0; player < std::ssize(seats); ++player) {
    if (!counts(player)) continue;
    sums[seats[player].took_part ? 1 : 0] += seats[player].total;
    ++numbers[seats[player].took_part ? 1 : 0];
  }
  return numbers[1] > 0 ? sums[1] / numbers[1] : sums[0] / std::max(numbers[0], 1.0);
}

double GameTable::score_against(const Lineup& lineup, Index team, Index other) const {
  const auto standing = [&](Index one) -> double {
    if (const std::optional<PlayerId> winner = turn->winner)
      return *winner != GameTurn::nobody && lineup.team_of(*winner) == one ? 1 : 0;
    return mean_return([&](PlayerId player) { return lineup.team_of(player) == one; });
  };
  const double lead = standing(team) - standing(other);
  return lead == 0 ? 0.5 : lead > 0 ? 1 : 0;
}

std::optional<double> GameTable::score(const Lineup& lineup) const {
  const std::vector<Index> scored = lineup.scored_teams(seating);
  if (scored.size() != 1 || lineup.team_count() == 1) return std::nullopt;
  double least = 1;
  for (Index other = 0; other < lineup.team_count(); ++other) {
    if (other != scored.front())
      least = std::min(least, score_against(lineup, scored.front(), other));
  }
  return least;
}

GameEnd GameTable::summary(const Lineup& lineup) const {
  const auto cut_short = [](const TurnData::Player& one) {
    return one.truncated && one.playing && !one.leaves;
  };
  GameEnd end{.copy = copy,
              .mean_return = mean_return([&](PlayerId one) { return lineup[seating[one]].scored; }),
              .length = length,
              .terminated = turn->over && std::ranges::none_of(turn->players, cut_short),
              .score = score(lineup),
              .info = turn->info.numbers()};
  if (end.score) {
    end.info.set(score_number, *end.score);
    end.info.set(win_number, *end.score == 1 ? 1 : 0);
  }
  // The scored controllers come first. Several of them each report their own return.
  for (Index i = 0; lineup.size() > 1 && lineup[1].scored && i < lineup.size(); ++i) {
    if (lineup[i].scored && std::ranges::count(seating, i) > 0)
      end.info.set("return/" + lineup[i].name,
                   mean_return([&](PlayerId one) { return seating[one] == i; }));
  }
  return end;
}

void GameTable::drop(const Lineup& lineup) {
  for (PlayerId player = 0; player < std::ssize(seating); ++player) {
    if (AgentCore* learner = lineup[seating[player]].learner) learner->end(stream_of(player));
  }
  turn->active = false;
}

void GameTable::persist(Archive& archive, const Lineup& lineup, const SavedCopy& saved,
                        StateLosses& losses) {
  archive.add("episode_count", count);
  archive.add("playing", turn->active);
  if (turn->active) {
    archive.add("seed", seed);
    archive.add("length", length);
    archive.add("opening", opening);
    archive.add("random", random);
    archive.add("info", turn->info);
    if (archive.flag("decided", turn->winner.has_value())) {
      PlayerId winner = turn->winner.value_or(0);
      archive.add("winner", winner, GameTurn::nobody, std::ssize(seats) - 1);
      turn->winner = winner;
    }
    archive.group("players", [&] { persist_players(archive, lineup); });
  }
  if (saved.persist(archive, losses) || !archive.loading() || !turn->active) return;
  ++losses.cut;
  drop(lineup);
}

void GameTable::persist_players(Archive& archive, const Lineup& lineup) {
  seating.resize(seats.size());
  for (PlayerId player = 0; player < std::ssize(seats); ++player) {
    Seat& seat = seats[player];
    TurnData::Player& said = turn->players[player];
    archive.add("controller", seating[player], 0, lineup.size() - 1);
    archive.add("total", seat.total);
    archive.add("late_reward", seat.pending);
    archive.add("late_weight", seat.weight);
    archive.add("awaiting", seat.awaiting);
    archive.add("moved_in_round", seat.moved_in_round);
    archive.add("took_part", seat.took_part);
    archive.sequence("memory", seat.memory);
    archive.add("playing", said.playing);
    archive.add("moves", said.moves);
    if (said.moves) {
      archive.array<float>("observations", said.row);
      archive.array<float>("masks", said.mask);
    }
    if (!archive.loading()) continue;
    archive.require(lineup.misfit(seating[player], player).empty() &&
                        (!seat.awaiting || lineup[seating[player]].learner != nullptr),
                    "controller");
    turn->wants_state = false;
    if (said.moves) turn->require_observation(player);
  }
  turn->wants_state = lineup.needs_state(seating);
}

}  // namespace tandem::detail
