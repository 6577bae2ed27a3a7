#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tandem/env/batch.hpp"
#include "tandem/env/detail/optional_members.hpp"

namespace tandem::detail {

template <class Number>
Number checked_number(std::string_view name, Number value, Range range) {
  FieldVisitor().add(name, value, {}, range);
  return value;
}

/// Any environment's result as a `Step`, with another observation or with its own.
template <class Result, class Observation>
Step<Observation> as_step(const Result& result, Observation observation) {
  return {std::move(observation), static_cast<double>(result.reward),
          static_cast<bool>(result.terminated), static_cast<bool>(result.truncated)};
}
template <class Result>
auto as_step(Result result) {
  return as_step(result, std::move(result.observation));
}

/// Places in the flat form: of the named fields, which have to be real, or else of all real ones.
std::vector<Index> real_elements(const Space& space, const std::vector<std::string>& fields);
/// Matches named fields by name.
void copy_observation(const Values& from, Sample& to);
bool is_legal(const Action& action, const Values& mask);

/// Puts a wrapper's own bytes after its inner environment's.
void append_state(std::vector<std::byte>& state, std::span<const std::byte> own);
/// Takes them off again. Their count has to be a multiple of `unit`.
std::span<const std::byte> split_state(std::span<const std::byte>& state, std::size_t unit);

template <class Held>
auto& unwrap(Held& held) {
  if constexpr (EnvironmentPointer<Held>) {
    return *held;
  } else {
    return held;
  }
}

/// Passes on all but `reset` and `step`. `Kept` is the wrapper's own state within an episode: plain
/// data, or a vector of floats.
template <class Held, class Kept = std::monostate>
class Wrapper {
  using Inner = std::remove_reference_t<decltype(unwrap(std::declval<Held&>()))>;
  static_assert(Environment<Inner>, "a wrapper takes an environment, or a pointer to one");
  static_assert(has_sound_members<Inner>());

 public:
  /// How many wrappers there are from here inwards.
  static constexpr std::uint64_t depth = [] {
    if constexpr (requires { Inner::wraps; }) return Inner::depth + 1;
    return std::uint64_t{1};
  }();
  static constexpr bool wraps = true;

  Inner& inner() { return unwrap(held_); }
  const Inner& inner() const { return unwrap(held_); }

  EnvironmentSpec spec() const { return unwrap(held_).spec(); }
  decltype(auto) mask()
    requires Masks<Inner>
  {
    return inner().mask();
  }
  auto& options()
    requires SharesOptions<Inner>
  {
    return inner().options();
  }
  void report_info([[maybe_unused]] EpisodeInfo& info) {
    if constexpr (Reports<Inner>) inner().report_info(info);
  }
  void draw_frame(Canvas& canvas)
    requires Draws<Inner>
  {
    inner().draw_frame(canvas);
  }

  std::vector<std::byte> save_state()
    requires Saves<Inner>
  {
    std::vector<std::byte> state = inner().save_state();
    append_state(state, kept_bytes());
    return state;
  }
  void load_state(std::span<const std::byte> state)
    requires Loads<Inner>
  {
    const auto own = split_state(state, is_list ? sizeof(float) : 1);
    if (!is_list && own.size() != kept_bytes().size())
      refuse("the saved state is not one of this environment");
    inner().load_state(state);
    if constexpr (is_list) kept_.resize(own.size() / sizeof(float));
    std::ranges::copy(own, kept_bytes().begin());
  }

 protected:
  explicit Wrapper(Held held) : held_(std::move(held)) {
    if constexpr (EnvironmentPointer<Held>) {
      if (!held_) refuse("the wrapper was given a null environment");
    }
  }

  Kept& kept() { return kept_; }
  /// Whether the current mask, if there is one, allows it.
  bool allows([[maybe_unused]] const Action& action) {
    if constexpr (Masks<Inner>) return is_legal(action, inner().mask());
    return true;
  }

 private:
  static constexpr bool is_list = std::is_same_v<Kept, std::vector<float>>;

  std::span<std::byte> kept_bytes() {
    if constexpr (is_list) {
      return std::as_writable_bytes(std::span(kept_));
    } else {
      return std::as_writable_bytes(std::span(&kept_, std::is_empty_v<Kept> ? 0 : 1));
    }
  }

  mutable Held held_;  // An environment's `spec` need not be const.
  Kept kept_{};
};

}  // namespace tandem::detail
