#pragma once

// What an environment may have besides `spec`, `reset` and `step`.

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "tandem/env/canvas.hpp"
#include "tandem/env/episode_info.hpp"
#include "tandem/env/parameters.hpp"

namespace tandem::detail {

template <class E>
concept Masks = requires(E& environment) { environment.mask(); };
template <class E>
concept Saves = requires(E& environment) {
  { environment.save_state() } -> std::convertible_to<std::vector<std::byte>>;
};
template <class E>
concept Loads =
    requires(E& environment, std::span<const std::byte> state) { environment.load_state(state); };
// The braces keep a member template of that name, which is meant for other types, from matching.
template <class E>
concept Reports = requires(E& environment, EpisodeInfo& info) { environment.report_info({info}); };
template <class E>
concept Draws = requires(E& environment, Canvas& canvas) { environment.draw_frame({canvas}); };
template <class E>
concept SharesOptions = requires(E& environment) {
  requires std::is_lvalue_reference_v<decltype(environment.options())>;
  requires HasFields<std::remove_reference_t<decltype(environment.options())>>;
  requires std::is_copy_assignable_v<std::remove_reference_t<decltype(environment.options())>>;
};

/// A member with the right name and the wrong form would otherwise go unused without a word.
template <class E>
constexpr bool has_sound_members() {
  static_assert(Saves<E> == Loads<E>,
                "an environment needs both `std::vector<std::byte> save_state()` and "
                "`load_state(std::span<const std::byte>)`, or neither");
  static_assert(
      Reports<E> || !requires(E& environment) { environment.report_info({EpisodeInfo()}); },
      "report_info has to take a reference: `void report_info(tandem::EpisodeInfo& info)`");
  return true;
}

}  // namespace tandem::detail
