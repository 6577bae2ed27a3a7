#include "tandem/env/dispatch.hpp"

#include <algorithm>
#include <cmath>

#include "tandem/env/detail/state_bytes.hpp"

namespace tandem {
namespace {

constexpr int parcels = 4;

}  // namespace

EnvironmentSpec Dispatch::spec() {
  return {.observation = Dict(
              {{"fragile", MultiBinary()}, {"zone", Discrete(bays)}, {"weight", Box({1}, -1, 1)}}),
          .action =
              Dict({{"wrap", MultiBinary()}, {"bay", Discrete(bays)}, {"force", Box({1}, 0, 10)}}),
          .masked = true};
}

Sample Dispatch::reset(std::uint64_t seed) {
  seed_ = seed;
  random_ = Random(seed);
  sent_ = 0;
  return next_parcel();
}

std::vector<std::byte> Dispatch::save_state() const { return detail::pack_state(seed_, sent_); }

// No action changes which parcels come.
void Dispatch::load_state(std::span<const std::byte> state) {
  int sent = 0;
  detail::unpack_state(state, seed_, sent);
  for (reset(seed_); sent_ < std::min(sent, parcels); ++sent_) next_parcel();
}

const Sample& Dispatch::next_parcel() {
  for (bool& open : open_) open = random_.below(3) != 0;
  open_.at(random_.below(bays)) = true;
  parcel_.set("fragile", random_.below(2));
  parcel_.set("zone", random_.below(bays));
  return parcel_.set("weight", random_.uniform(-1, 1));
}

Step<Sample> Dispatch::step(const Action& action) {
  const int bay = action.index("bay");
  if (bay < 0 || bay >= bays || !open_.at(bay))
    detail::refuse("Dispatch's bay ", bay, " is not open");
  int right_bay = parcel_.index("zone");
  while (!open_.at(right_bay)) right_bay = (right_bay + 1) % bays;

  const bool right = bay == right_bay && action.index("wrap") == parcel_.index("fragile");
  const double miss = std::abs(action.field("force")[0] - (5.0 + 4.0 * parcel_.field("weight")[0]));
  return {.observation = next_parcel(),
          .reward = right ? std::max(0.0, 1 - miss / 2) / parcels : 0,
          .terminated = ++sent_ == parcels};
}

}  // namespace tandem
