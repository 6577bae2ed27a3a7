#include "rollout/bad_episode.hpp"

#include "tandem/nn/detail/row_layout.hpp"

namespace tandem::detail {

std::string describe_place(const EpisodePlace& place) {
  constexpr std::uint64_t gymnasium_seeds = std::uint64_t{1} << 31U;
  return text(place.step == 0 ? "at the reset" : text("at step ", place.step), " of an episode of ",
              place.phase, ", in copy ", place.copy, " of the environment, with the seed ",
              place.seed, " (a Python environment gets it as ", place.seed % gymnasium_seeds, ")");
}

std::optional<std::string> find_bad_value(const EnvironmentSpec& spec, const StepBuffers& out,
                                          Index row, const EpisodePlace& place) {
  const bool stepped = place.step > 0;
  if (stepped && !all_finite(out.rewards.subspan(row, 1)))
    return text("the reward is ", out.rewards[row], ", but must be finite as a float, ",
                describe_place(place));
  const RowLayout layout(spec);
  std::vector<float> frame(layout.frame_width());
  try {
    layout.pack(
        out.observations.row(row), out.masks.row(row),
        stepped && out.terminated[row] != 0 ? RowLayout::State::terminal : RowLayout::State::live,
        frame);
    return std::nullopt;
  } catch (const InputError& error) {
    if (all_finite(out.observations.row(row)) && all_finite(out.masks.row(row)))
      refuse(error.what(), ". This is ", describe_place(place));
    return text(error.what(), ", ", describe_place(place));
  }
}

void require_bad_episodes(std::int64_t count, std::int64_t most, const std::string& message) {
  if (count <= most) return;
  if (most == 0) refuse(message, ". To cut such episodes off and go on, set max_bad_episodes");
  refuse(message, ". That is one bad episode more than max_bad_episodes, which is ", most);
}

}  // namespace tandem::detail
