// A PettingZoo game in another process. python/tandem_zoo.py describes the messages.

#include <cstring>

#include "env/process/process_batch.hpp"
#include "io/files.hpp"
#include "io/spaces_json.hpp"

namespace tandem::detail {
namespace {

GameSpec read_game(std::string_view reply, std::optional<Channels> channels) {
  const Json document = parse_json(reply, "its first reply");
  GameSpec game;
  for (const Json& player : document.at("players")) {
    EnvironmentSpec spaces = read_spaces(player.at("spaces"));
    if (channels) spaces.observation = spaces.observation.with_channels(*channels);
    game.players.push_back({player.at("name"), std::move(spaces), player.at("team")});
  }
  if (document.contains("state")) {
    const Json any_action{{"type", "discrete"}, {"count", 2}};
    game.state =
        read_spaces({{"observation", document["state"]}, {"action", any_action}}).observation;
  }
  return checked(std::move(game));
}

class ProcessGames final : public GameBatch {
 public:
  ProcessGames(const PipeProgram& program, const BatchRequest& request)
      : timeout_(program.options.timeout),
        size_(request.size),
        channel_(program.start(), program.name, request.warn) {
    channel_.send(PipeChannel::Request::start,
                  bytes_of(dump_json(greeting_of(program, request, 0, size_))), program.preamble);
    const std::optional<double> patience = program.options.startup_timeout;
    const std::string_view reply = channel_.await(patience ? patience : timeout_);
    try {
      spec_ = read_game(reply, program.options.channels);
    } catch (const InputError& error) {
      refuse(program.name, " has spaces that cannot be used: ", error.what());
    }
  }

  const GameSpec& game() const override { return spec_; }
  Index size() const override { return size_; }

  void start(Index index, std::uint64_t seed, TurnData& turn) override {
    const std::array<std::uint64_t, 3> request{static_cast<std::uint64_t>(index), seed,
                                               mode_of(turn)};
    channel_.send(PipeChannel::Request::reset, std::as_bytes(std::span(request)));
    reply_ = channel_.await(timeout_);
    read(turn);
  }

  void play(std::span<TurnData> turns) override {
    request_.clear();
    for (const TurnData& turn : turns) {
      request_.push_back(static_cast<float>(mode_of(turn)));
      for (const TurnData::Player& player : turn.players) {
        if (turn.active && player.moves)
          request_.insert(request_.end(), player.action.begin(), player.action.end());
      }
    }
    channel_.send(PipeChannel::Request::step, std::as_bytes(std::span(request_)));
    reply_ = channel_.await(timeout_);
    for (TurnData& turn : turns) {
      if (turn.active) read(turn);
    }
  }

  void set_parameters(Index /*index*/, const Metrics& /*values*/) override {
    refuse("a curriculum does not work with a PettingZoo game");
  }
  bool draw_frame(Index index, Canvas& canvas) override {
    return draw_through(channel_, index, canvas, timeout_);
  }

 private:
  static std::uint64_t mode_of(const TurnData& turn) {
    return !turn.active ? 0 : turn.wants_state ? 2 : 1;
  }

  void read(TurnData& turn) {
    turn.over = take() != 0;
    for (TurnData::Player& player : turn.players) {
      const float status = take();
      player.asked = status == 1;
      player.leaves = status == 2;
      player.truncated = status == 4;
      player.reward = take();
    }
    bool seen = false;
    for (PlayerId player = 0; player < std::ssize(turn.players); ++player) {
      if (!turn.players[player].asked && !turn.players[player].truncated) continue;
      seen = true;
      take(turn.observation(player));
      take(turn.players[player].mask);
    }
    if (seen && turn.wants_state) take(turn.state);
  }

  void take(std::span<float> out) {
    if (reply_.size() < out.size_bytes()) refuse(channel_.name(), " sent too short a reply");
    if (!out.empty()) std::memcpy(out.data(), reply_.data(), out.size_bytes());
    reply_.remove_prefix(out.size_bytes());
  }
  float take() {
    float value = 0;
    take({&value, 1});
    return value;
  }

  std::optional<double> timeout_;
  Index size_;
  PipeChannel channel_;
  GameSpec spec_;
  std::vector<float> request_;
  std::string_view reply_;  // What is left of it.
};

}  // namespace

std::unique_ptr<EnvironmentBatch> process_games(const PipeProgram& program,
                                                const BatchRequest& request) {
  return std::make_unique<ProcessGames>(program, request);
}

}  // namespace tandem::detail
