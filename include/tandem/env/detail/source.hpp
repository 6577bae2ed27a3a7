#pragma once

// Whatever a user gives as an environment, turned into batches.

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "tandem/env/detail/batch_of.hpp"
#include "tandem/env/detail/explain.hpp"

namespace tandem::detail {

template <class F>
BatchFactory batch_factory([[maybe_unused]] F make) {
  if constexpr (!EnvironmentFactory<F>) {
    explain_factory<F>();
    return {};
  } else if constexpr (std::convertible_to<F, BatchFactory>) {
    return make;
  } else {
    return [make = std::move(make)](Index size) mutable -> std::unique_ptr<EnvironmentBatch> {
      const auto make_pointer = [&] {
        using Made = std::invoke_result_t<F&>;
        if constexpr (Environment<Made>) {
          // Not make_unique, which would need the simulator to be movable.
          return std::unique_ptr<Made>(new Made(make()));
        } else {
          auto pointer = make();
          if (!pointer) refuse("the environment factory returned null");
          return pointer;
        }
      };
      std::vector<decltype(make_pointer())> copies;
      copies.reserve(size);
      for (Index i = 0; i < size; ++i) {
        copies.push_back(make_pointer());
        const void* made = std::addressof(*copies.back());
        if (i > 0 && made == std::addressof(*copies.front()))
          refuse(
              "the factory returned one environment twice; it has to create a new one each time");
      }
      return std::make_unique<BatchOf<decltype(make_pointer())>>(std::move(copies));
    };
  }
}

/// Calls the factory and checks what it made.
inline std::unique_ptr<EnvironmentBatch> make_batch(const BatchFactory& factory, Index size) {
  auto batch = factory(size);
  if (!batch || batch->size() != size) {
    refuse("the factory was asked for ", size, " environments and made ",
           batch ? batch->size() : 0);
  }
  return batch;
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
  EnvironmentBatch& any() {
    if (given == nullptr) given = (owned = make_batch(factory, 1)).get();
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
                       EnvironmentFactory<std::decay_t<Source>>) {
    made.factory = batch_factory(std::forward<Source>(source));
  } else {
    explain_environment<Given>();
  }
  return made;
}

}  // namespace tandem::detail
