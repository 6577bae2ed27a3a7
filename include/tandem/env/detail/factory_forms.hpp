#pragma once

// The forms that an environment factory may have.

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include "tandem/env/environment.hpp"
#include "tandem/env/game.hpp"
#include "tandem/env/parameters.hpp"

namespace tandem::detail {

template <class Pointer>
concept EnvironmentPointer = requires(Pointer& pointer) {
  requires Environment<std::remove_reference_t<decltype(*pointer)>>;
};

/// A game, by value or behind a smart pointer.
template <class Made>
concept MadeGame = MultiAgentEnvironment<Made> || requires(Made& pointer) {
  requires MultiAgentEnvironment<std::remove_reference_t<decltype(*pointer)>>;
};

template <class F>
concept HasSignature = requires(F& factory) { std::function(factory); };

struct NoOptions {
  void fields(Fields& /*table*/) {}
};

template <class Result, class First, class... Rest>
  requires HasFields<std::remove_cvref_t<First>>
std::remove_cvref_t<First> options_taken_by(const std::function<Result(First, Rest...)>& factory);

template <class F>
auto default_options_of() {
  if constexpr (requires(F& factory) { options_taken_by(std::function(factory)); }) {
    return std::type_identity<decltype(options_taken_by(std::function(std::declval<F&>())))>();
  } else {
    return std::type_identity<NoOptions>();
  }
}
/// The struct with a field table that the factory takes first, or else `NoOptions`.
template <class F>
using OptionsOfFactory = typename decltype(default_options_of<F>())::type;

/// Returns nothing if the factory has none of these forms.
template <class F, class Options>
decltype(auto) call_factory(F& factory, [[maybe_unused]] const Options& options,
                            [[maybe_unused]] const EnvironmentContext& context) {
  if constexpr (std::same_as<Options, NoOptions>) {
    if constexpr (std::invocable<F&>) {
      return factory();
    } else if constexpr (std::invocable<F&, const EnvironmentContext&>) {
      return factory(context);
    }
  } else if constexpr (std::invocable<F&, const Options&, const EnvironmentContext&>) {
    return factory(options, context);
  } else if constexpr (std::invocable<F&, const Options&>) {
    return factory(options);
  }
}

template <class F>
using MadeBy = decltype(call_factory(std::declval<F&>(), std::declval<const OptionsOfFactory<F>&>(),
                                     EnvironmentContext()));

}  // namespace tandem::detail
