#include "rollout/games/game_stepper.hpp"

#include <limits>

#include "rollout/bad_episode.hpp"
#include "tandem/env/detail/random_action.hpp"

namespace tandem::detail {

GameStepper::GameStepper(const std::vector<GameBatch*>& batches, Lineup& lineup,
                         const GameStepperOptions& options)
    : batches_(batches),
      lineup_(lineup),
      options_(options),
      moves_(lineup.size()),
      reports_(lineup.size()) {
  if (batches.size() > 1) parallel_.emplace(*options.threads);
  for (GameBatch* batch : batches) {
    if (batch->game() != lineup.game()) refuse("two copies of the game differ in spec()");
    if (options.curriculum != nullptr) options.curriculum->require_accepted(*batch);
    firsts_.push_back(size());
    for (Index i = 0; i < batch->size(); ++i) tables_.emplace_back(*batch, i, size());
  }
  turns_.assign(tables_.size(), TurnData(lineup.game()));
  for (GameTable& table : tables_) table.turn = &turns_[table.copy];
  for (const TurnData::Player& player : turns_.front().players)
    unseen_.resize(std::max(unseen_.size(), player.row.size()),
                   std::numeric_limits<float>::quiet_NaN());
}

void GameStepper::start(Index copy, std::uint64_t seed, const Seating& seating, Index opening) {
  GameTable& table = tables_[copy];
  TurnData& turn = turns_[copy];
  table.seating = seating;
  table.seats.assign(seating.size(), {});
  table.random = Random(derive_seed(seed, SeedUse::sampling));
  table.seed = seed;
  table.length = 0;
  table.opening = opening;
  ++table.count;
  turn.begin();
  turn.wants_state = lineup_.needs_state(seating);
  if (options_.curriculum != nullptr)
    options_.curriculum->start_episode(*table.batch, table.index, seed,
                                       options_.evaluation ? nullptr : &turn.info);
  table.batch->start(table.index, seed, turn);
  conclude(table);
}

Index GameStepper::step() {
  for (std::vector<Move>& moves : moves_) moves.clear();
  for (GameTable& table : tables_) {
    if (table.turn->active) gather_moves(table);
  }
  try {
    for (Index i = 0; i < lineup_.size(); ++i) {
      if (!moves_[i].empty()) act(lineup_[i], moves_[i]);
    }
  } catch (const InputError&) {
    find_faulty_observation();
    throw;
  }
  parallel_ ? parallel_->run(std::ssize(batches_), [&](Index part) { play(part); }) : play(0);
  for (std::vector<StepReport>& reports : reports_) reports.clear();
  for (GameTable& table : tables_) {
    if (!table.turn->active) continue;
    ++table.length;
    conclude(table);
  }
  return answer();
}

void GameStepper::gather_moves(GameTable& table) {
  table.count_round(lineup_);
  if (table.length < table.opening) return;
  for (PlayerId player = 0; player < std::ssize(table.seats); ++player) {
    const Index controller = table.seating[player];
    if (table.turn->players[player].moves && lineup_[controller].spaces() != nullptr)
      moves_[controller].push_back({&table, player});
  }
}

void GameStepper::act(Controller& controller, std::span<const Move> moves) {
  if (controller.learner != nullptr) return act_as_learner(*controller.learner, moves);
  frozen_requests_.clear();
  for (const auto& [table, player] : moves) {
    TurnData::Player& said = table->turn->players[player];
    // Not from the table's own numbers, so that a random opening is the same whoever plays.
    const std::uint64_t seed = derive_seed(derive_seed(table->seed, SeedUse::noise, player),
                                           static_cast<std::uint64_t>(table->length));
    frozen_requests_.push_back({table->observation(lineup_, player), said.mask, said.action,
                                &table->seats[player].memory, seed});
  }
  controller.policy->act(frozen_requests_, controller.temperature);
}

void GameStepper::act_as_learner(AgentCore& learner, std::span<const Move> moves) {
  requests_.clear();
  for (const auto& [table, player] : moves) {
    requests_.push_back({table->stream_of(player), table->observation(lineup_, player),
                         table->turn->players[player].mask, /*as_reported=*/true});
  }
  actions_.resize(std::ssize(moves), learner.spec().policy.environment.action.size());
  learner.act(requests_, actions_);
  for (Index row = 0; row < actions_.rows(); ++row) {
    const auto& [table, player] = moves[row];
    copy_row(actions_.row(row), table->turn->players[player].action.data());
    table->seats[player].awaiting = true;
  }
}

// Scripts run here, on the threads, since a search may cost more than all the rest.
void GameStepper::play(Index part) {
  GameBatch& batch = *batches_[part];
  for (GameTable& table : std::span(tables_).subspan(firsts_[part], batch.size())) {
    TurnData& turn = *table.turn;
    for (PlayerId player = 0; turn.active && player < std::ssize(table.seats); ++player) {
      TurnData::Player& said = turn.players[player];
      const Controller& controller = lineup_[table.seating[player]];
      if (!said.moves) continue;
      if (table.length < table.opening ||
          (!controller.scripted && controller.spaces() == nullptr)) {
        random_action(said.action.space(), said.mask, table.random, said.action.data());
      } else if (controller.scripted) {
        batch.run_script(table.index, controller.name, player, table.random, turn);
        turn.require_legal(player, controller.name);
      }
    }
  }
  batch.play(std::span(turns_).subspan(firsts_[part], batch.size()));
}

void GameStepper::conclude(GameTable& table) {
  const auto place = [&] {
    return describe_place(
        {options_.evaluation ? "evaluation" : "training", table.copy, table.seed, table.length});
  };
  std::optional<std::string> bad;
  try {
    bad = table.turn->complete();
  } catch (const InputError& error) {
    refuse(error.what(), ". This is ", place());
  }
  if (bad) return cut_off(table.copy, text(*bad, ", ", place()));
  table.settle(lineup_, unseen_, reports_);
  if (table.turn->over) ended_.push_back(table.summary(lineup_));
  table.turn->advance();
}

Index GameStepper::answer() {
  Index answered = 0;
  try {
    for (Index i = 0; i < lineup_.size(); ++i) {
      if (reports_[i].empty()) continue;
      lineup_[i].learner->observe(reports_[i]);
      answered += std::ssize(reports_[i]);
    }
  } catch (const InputError&) {
    find_faulty_observation();
    throw;
  }
  for (Index i = 0; i < lineup_.size() && lineup_[i].learner != nullptr; ++i) {
    if (const Index others = answered - std::ssize(reports_[i]); others > 0)
      lineup_[i].learner->count_steps_of_others(others);
  }
  return answered;
}

void GameStepper::find_faulty_observation() const {
  for (const TurnData& turn : turns_) {
    for (PlayerId player = 0; turn.active && player < std::ssize(turn.players); ++player) {
      if (turn.players[player].moves) turn.require_observation(player);
    }
  }
}

void GameStepper::cut_off(Index copy, std::optional<std::string> bad) {
  ended_.push_back(tables_[copy].summary(lineup_));
  ended_.back().bad = std::move(bad);
  tables_[copy].drop(lineup_);
}

void GameStepper::abandon() {
  abandoned_ = true;
  for (GameTable& table : tables_) table.drop(lineup_);
}

void GameStepper::persist(Archive& archive, StateLosses& losses) {
  for (GameTable& table : tables_) {
    table.persist(archive, lineup_,
                  {*table.batch, table.index, table.turn->info, options_.curriculum,
                   table.count > 0, abandoned_},
                  losses);
  }
}

}  // namespace tandem::detail
