#include "env/shared_state.hpp"

#include <bit>
#include <chrono>
#include <numeric>

#include "tandem/env/detail/random_action.hpp"
#include "tandem/env/detail/source.hpp"

namespace tandem::detail {
namespace {

/// One new environment under random actions, which starts its next episode by itself.
class RandomPlayer {
 public:
  RandomPlayer(const BatchFactory& factory, std::uint64_t seed)
      : batch_(make_batch(factory, 1)),
        spec_(batch_->spec()),
        storage_(spec_, 1),
        out_(storage_.buffers()),
        action_(1, spec_.action.size()),
        random_(seed) {}

  void reset() {
    batch_->reset(0, random_.below(Index{1} << 31U), out_);
    over_ = false;
    absorb(observation());
  }

  void step() {
    if (over_) return reset();
    // Training refuses a mask that leaves no choice, and says so.
    std::span<const float> mask = out_.masks.row(0);
    if (!usable(mask)) mask = {};
    random_action(spec_.action, mask, random_, action_.flat().data());
    batch_->step(action_, out_);
    over_ = out_.terminated[0] != 0 || out_.truncated[0] != 0;
    if (out_.terminated[0] == 0) absorb(observation());
    absorb(out_.rewards);
    hash_ = derive_seed(hash_, over_ ? 1 : 0);
  }

  bool over() const { return over_; }
  std::span<const float> observation() const { return out_.observations.row(0); }
  /// Of all that it has seen.
  std::uint64_t hash() const { return hash_; }

 private:
  bool usable(std::span<const float> mask) const {
    for (const Field& field : spec_.action.fields()) {
      for (Index i = 0; spec_.masked && field.kind == Kind::integer && i < field.size(); ++i) {
        if (std::ranges::count(mask.first(field.choices(i)), 0.0F) == field.choices(i))
          return false;
        mask = mask.subspan(field.choices(i));
      }
    }
    return true;
  }

  void absorb(std::span<const float> values) {
    for (const float value : values)
      hash_ = derive_seed(hash_, std::bit_cast<std::uint32_t>(value));
  }

  std::unique_ptr<EnvironmentBatch> batch_;
  EnvironmentSpec spec_;
  StepStorage storage_;
  StepBuffers out_;
  Matrix action_;
  Random random_;
  bool over_ = true;
  std::uint64_t hash_ = 0;
};

/// Plays to the end of an episode, so that a shared clock shows too, unless that takes long.
Index play_trial(RandomPlayer& player) {
  using Clock = std::chrono::steady_clock;
  constexpr Index fewest = 8;
  constexpr Index usual = 32;
  constexpr Index most = 2000;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(250);
  Index steps = 0;
  for (bool ended = false; steps < most && (!ended || steps < usual);) {
    player.step();
    ended = ended || player.over();
    if (++steps >= fewest && Clock::now() > deadline) break;
  }
  return steps;
}

/// How far the observation moves in one step, some way into an episode. `other` is reset just
/// before that step if it `intrudes`, and otherwise before the episode.
double next_jump(RandomPlayer& player, RandomPlayer& other, bool intrudes) {
  constexpr int lead = 6;
  if (!intrudes) other.reset();
  player.reset();
  for (int step = 0; step < lead || player.over(); ++step) player.step();
  const std::vector<float> before(player.observation().begin(), player.observation().end());
  if (intrudes) other.reset();
  player.step();
  const double jump = std::transform_reduce(
      before.begin(), before.end(), player.observation().begin(), 0.0, std::plus(),
      [](float one, float next) { return std::abs(double{one} - next); });
  return std::isnan(jump) ? 0 : jump;
}

/// For an environment that does not repeat itself: whether its observation jumps further when
/// another one is reset. It is the Mann-Whitney test, at five deviations.
bool jumps_with_the_other(const BatchFactory& factory) {
  constexpr int trials = 64;
  RandomPlayer player(factory, 1);
  RandomPlayer other(factory, 2);
  std::vector<double> alone;
  std::vector<double> disturbed;
  for (int i = 0; i < trials; ++i) {
    alone.push_back(next_jump(player, other, false));
    disturbed.push_back(next_jump(player, other, true));
  }
  double lead = 0;
  for (const double one : disturbed) {
    for (const double usual : alone) lead += (one > usual ? 0.5 : 0) - (one < usual ? 0.5 : 0);
  }
  return lead > 5 * trials * std::sqrt((2 * trials + 1) / 12.0);
}

}  // namespace

Sharing find_sharing(const BatchFactory& factory) {
  RandomPlayer first(factory, 1);
  const Index steps = play_trial(first);
  RandomPlayer again(factory, 1);
  std::vector<std::uint64_t> expected;
  for (Index step = 0; step < steps; ++step) {
    again.step();
    expected.push_back(again.hash());
  }
  if (again.hash() != first.hash())
    return jumps_with_the_other(factory) ? Sharing::found : Sharing::unknown;

  // It stops at the first difference, before a disturbed simulator is stepped past its end.
  RandomPlayer player(factory, 1);
  RandomPlayer other(factory, 2);
  for (const std::uint64_t hash : expected) {
    player.step();
    if (player.hash() != hash) return Sharing::found;
    other.step();
  }
  return Sharing::none;
}

}  // namespace tandem::detail
