#pragma once

// One short compile error that names the first thing a would-be environment lacks. A failed
// concept would bury it under every overload that was tried.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "tandem/env/batch.hpp"

namespace tandem::detail {

template <class E>
inline constexpr bool suits = false;

template <class E>
void explain_game() {
  if constexpr (MultiAgentEnvironment<E>) {
    static_assert(suits<E>, "a game needs a factory, such as [] { return MyGame(); }");
  } else if constexpr (!requires(E& game, std::uint64_t seed, GameTurn& turn) {
                         game.reset(seed, turn);
                       }) {
    static_assert(suits<E>, "a game needs a public `reset(std::uint64_t seed, GameTurn& turn)`");
  } else if constexpr (!requires(E& game, GameTurn& turn) { game.step(turn); }) {
    static_assert(suits<E>, "a game needs a public `step(tandem::GameTurn& turn)`");
  } else {
    static_assert(suits<E>,
                  "a game needs a public `observe(tandem::PlayerId player)` that returns a number, "
                  "an array or vector of numbers, or a tandem::Sample");
  }
}

template <class E>
void explain_environment() {
  using Plain = std::remove_const_t<E>;
  if constexpr (requires(Plain& game) {
                  { game.spec() } -> std::convertible_to<GameSpec>;
                }) {
    explain_game<Plain>();
  } else if constexpr (Environment<Plain> || std::derived_from<Plain, EnvironmentBatch>) {
    static_assert(suits<E>, "the environment is const, but reset() and step() change it");
  } else if constexpr (requires(E& pointer) { pointer->spec(); }) {
    static_assert(suits<E>, "pass the environment itself, not a pointer to it: *pointer");
  } else if constexpr (!requires(Plain& task) {
                         { task.spec() } -> std::convertible_to<EnvironmentSpec>;
                       }) {
    static_assert(suits<E>, "an environment needs a public `tandem::EnvironmentSpec spec()`");
  } else if constexpr (!requires(Plain& task, std::uint64_t seed) { task.reset(seed); }) {
    static_assert(suits<E>, "an environment needs a public `reset(std::uint64_t seed)`");
  } else if constexpr (!requires(Plain& task, std::uint64_t seed) {
                         { task.reset(seed) } -> std::convertible_to<Values>;
                       }) {
    static_assert(suits<E>,
                  "reset(seed) has to return the first observation: a number, an array or vector "
                  "of numbers, or a tandem::Sample");
  } else if constexpr (!requires(Plain& task, const Action& action) { task.step(action); }) {
    static_assert(suits<E>, "an environment needs a public `step(const tandem::Action& action)`");
  } else if constexpr (!requires(Plain& task, const Action& action) {
                         task.step(action).observation;
                         task.step(action).reward;
                         task.step(action).terminated;
                         task.step(action).truncated;
                       }) {
    static_assert(suits<E>,
                  "step(action) has to return a tandem::Step<Observation>, with its observation, "
                  "reward, terminated and truncated");
  } else {
    static_assert(suits<E>,
                  "a step's observation has to be a number, an array or vector of numbers, or a "
                  "tandem::Sample; and its reward a number");
  }
}

template <class F>
void explain_factory() {
  using Made = MadeBy<F>;
  if constexpr (std::is_void_v<Made> && !std::invocable<F&>) {
    static_assert(suits<F>, "this needs a factory, such as [] { return MySimulator(); }");
  } else if constexpr (requires { *std::declval<Made>(); }) {
    explain_environment<std::remove_reference_t<decltype(*std::declval<Made>())>>();
  } else if constexpr (std::is_class_v<Made>) {
    explain_environment<Made>();
  } else {
    static_assert(
        suits<F>,
        "the factory has to return a new environment, by value or behind a smart pointer");
  }
}

}  // namespace tandem::detail
