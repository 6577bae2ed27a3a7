#pragma once

// Whatever a user gives as an environment, turned into batches.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tandem/env/detail/batch_of.hpp"
#include "tandem/env/detail/explain.hpp"
#include "tandem/env/detail/game_batch.hpp"

namespace tandem::detail {

/// What a batch is wanted for.
struct BatchRequest {
  Index size = 1;
  /// The number of its first copy.
  Index first = 0;
  /// The run's.
  std::uint64_t seed = 0;
  bool evaluation = false;
  bool drawing = false;
  /// A JSON object, with values to use in place of the factory's own.
  std::string kwargs = "{}";
  /// Takes the warnings of an environment in another process, on any thread. May be empty.
  std::function<void(std::string_view)> warn{};

  /// For `count` of its copies, from `offset` on.
  EnvironmentContext context(Index offset, Index count) const {
    const Index index = first + offset;
    return {index, count, derive_seed(seed, SeedUse::copies, 2 * index + (evaluation ? 1 : 0)),
            evaluation, drawing};
  }
};

/// A factory that can be told more than a size. It travels inside a `BatchFactory`.
struct BatchMaker {
  /// The request's `kwargs` has been through `check`.
  std::function<std::unique_ptr<EnvironmentBatch>(const BatchRequest&)> make{};
  /// Refuses bad parameters, which messages call `key`, and fills in the others. Empty for a
  /// factory that takes none.
  std::function<std::string(std::string_view kwargs, std::string_view key)> check{};
  std::string kwargs = "{}";
  /// Whether only one copy can exist at a time.
  bool single = false;
  /// Whether each batch that it makes is a `GameBatch`.
  bool game = false;
  /// Whether it is a stock one that version 1 lacked, and so gives its name up to a program's own.
  bool newer_stock = false;

  std::unique_ptr<EnvironmentBatch> operator()(Index size) const {
    return make({.size = size, .kwargs = kwargs});
  }
};

// These two are not inline, so that they work for a host without RTTI.
BatchFactory factory_of(BatchMaker maker);
/// Null for a factory of the user's own making.
const BatchMaker* maker_of(const BatchFactory& factory);

/// All the parameters that the factory would use, given these overrides.
std::string checked_kwargs(const BatchFactory& factory, std::string_view kwargs,
                           std::string_view key);
/// Calls the factory and checks what it made.
std::unique_ptr<EnvironmentBatch> make_batch(const BatchFactory& factory, BatchRequest request);
inline std::unique_ptr<EnvironmentBatch> make_batch(const BatchFactory& factory, Index size) {
  return make_batch(factory, {.size = size});
}

bool makes_games(const BatchFactory& factory);
/// `make_batch`, for such a factory.
std::unique_ptr<GameBatch> make_games(const BatchFactory& factory, const BatchRequest& request);

/// `make` takes a context. It is called once if it returns a batch, and otherwise for each copy.
template <class Make>
std::unique_ptr<EnvironmentBatch> make_copies(const Make& make, const BatchRequest& request) {
  using Made = std::invoke_result_t<const Make&, const EnvironmentContext&>;
  if constexpr (std::convertible_to<Made, std::unique_ptr<EnvironmentBatch>>) {
    return make(request.context(0, request.size));
  } else {
    const auto make_pointer = [&](Index offset) {
      if constexpr (Environment<Made> || MultiAgentEnvironment<Made>) {
        // Not make_unique, which would need the simulator to be movable.
        return std::unique_ptr<Made>(new Made(make(request.context(offset, 1))));
      } else {
        auto pointer = make(request.context(offset, 1));
        if (!pointer) refuse("the environment factory returned null");
        return pointer;
      }
    };
    std::vector<decltype(make_pointer(0))> copies;
    copies.reserve(request.size);
    for (Index i = 0; i < request.size; ++i) {
      copies.push_back(make_pointer(i));
      const void* made = std::addressof(*copies.back());
      if (i > 0 && made == std::addressof(*copies.front()))
        refuse("the factory returned one environment twice; it has to create a new one each time");
    }
    if constexpr (MadeGame<Made>) {
      return std::make_unique<GamesOf<decltype(make_pointer(0))>>(std::move(copies));
    } else {
      return std::make_unique<BatchOf<decltype(make_pointer(0))>>(std::move(copies));
    }
  }
}

template <class F>
BatchFactory batch_factory([[maybe_unused]] F factory) {
  if constexpr (!EnvironmentFactory<F>) {
    explain_factory<F>();
    return {};
  } else if constexpr (std::convertible_to<F, BatchFactory>) {
    return factory;
  } else {
    using Options = OptionsOfFactory<F>;
    BatchMaker maker{.game = MadeGame<MadeBy<F>>};
    maker.make = [factory = std::move(factory)](const BatchRequest& request) mutable {
      Options options{};
      read_kwargs(table_of(options), request.kwargs, "kwargs");
      return make_copies(
          [&](const EnvironmentContext& context) -> decltype(auto) {
            return call_factory(factory, options, context);
          },
          request);
    };
    if constexpr (!std::same_as<Options, NoOptions>) {
      maker.check = [](std::string_view kwargs, std::string_view key) {
        Options options{};
        return read_kwargs(table_of(options), kwargs, key);
      };
    }
    return factory_of(std::move(maker));
  }
}

/// What may be stepped: the caller's own batch, new ones, or either.
struct EnvironmentSource {
  EnvironmentBatch* given = nullptr;
  BatchFactory factory{};
  /// What `given` points to, unless that is the caller's.
  std::unique_ptr<EnvironmentBatch> owned{};
  /// Whether the factory only copies the caller's instance, so that its copies may share state.
  bool copies = false;

  /// The caller's own, or else one new environment.
  EnvironmentBatch& any(const BatchRequest& request = {}) {
    if (given == nullptr) given = (owned = make_batch(factory, request)).get();
    return *given;
  }
};

/// Refers to an environment or a batch, and copies a factory.
template <class Source>
EnvironmentSource source_of(Source&& source) {
  using Given = std::remove_reference_t<Source>;
  EnvironmentSource made;
  if constexpr (std::convertible_to<Given*, EnvironmentBatch*>) {
    made.given = &source;
  } else if constexpr (Environment<Given>) {
    made.owned = std::make_unique<BatchOf<Given*>>(std::vector{&source});
    made.given = made.owned.get();
    // Not just copy_constructible: a class with a vector of unique_ptrs claims that, and then fails
    // to compile.
    if constexpr (std::is_trivially_copy_constructible_v<Given>) {
      made.factory = batch_factory([&source] { return std::remove_const_t<Given>(source); });
      made.copies = true;
    }
  } else if constexpr (std::invocable<std::decay_t<Source>&> ||
                       EnvironmentFactory<std::decay_t<Source>> ||
                       HasSignature<std::decay_t<Source>>) {
    made.factory = batch_factory(std::forward<Source>(source));
  } else {
    explain_environment<Given>();
  }
  return made;
}

}  // namespace tandem::detail
