#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "tandem/env/environment.hpp"

namespace tandem {

/// Where a batch writes its results, a row or an entry for each environment.
struct StepBuffers {
  /// In the space's flat form.
  MatrixView observations{};
  /// 1 for each legal choice and 0 for the others. No columns unless the spec is masked.
  MatrixView masks{};
  std::span<float> rewards{};
  std::span<std::uint8_t> terminated{};
  std::span<std::uint8_t> truncated{};
};

/// Several copies of a task that step together. Derive from it when your simulator is natively
/// batched. Like an `Environment`, it never resets itself.
class EnvironmentBatch {
 public:
  virtual ~EnvironmentBatch() = default;

  virtual EnvironmentSpec spec() const = 0;
  virtual Index size() const = 0;
  /// Starts an episode in one copy, and writes its row of observations and of masks.
  virtual void reset(Index index, std::uint64_t seed, const StepBuffers& out) = 0;
  /// Steps every copy with its row of `actions`, and writes all of `out`.
  virtual void step(ConstMatrixView actions, const StepBuffers& out) = 0;

  /// Override both for a run to resume in the middle of an episode. They carry all that decides
  /// what one copy will do, and `load_state` may come before any `reset`.
  virtual std::optional<std::vector<std::byte>> save_state(Index /*index*/) { return std::nullopt; }
  virtual void load_state(Index /*index*/, std::span<const std::byte> /*state*/) {
    detail::refuse("it holds the state of an environment, but this one has no load_state()");
  }
};

/// Makes a batch of the given size.
using BatchFactory = std::function<std::unique_ptr<EnvironmentBatch>(Index size)>;

namespace detail {

template <class Pointer>
concept EnvironmentPointer = requires(Pointer& pointer) {
  requires Environment<std::remove_reference_t<decltype(*pointer)>>;
};

}  // namespace detail

/// Makes one environment a call, by value or behind a smart pointer; or else it is a
/// `BatchFactory`.
template <class F>
concept EnvironmentFactory =
    std::convertible_to<F, BatchFactory> ||
    (std::invocable<F&> && (Environment<std::invoke_result_t<F&>> ||
                            detail::EnvironmentPointer<std::invoke_result_t<F&>>));

}  // namespace tandem
