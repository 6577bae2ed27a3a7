#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "tandem/env/canvas.hpp"
#include "tandem/env/detail/factory_forms.hpp"
#include "tandem/env/environment.hpp"
#include "tandem/env/episode_info.hpp"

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

  /// Called after every step, with one `EpisodeInfo` for each copy.
  virtual void report_info(std::span<EpisodeInfo> /*episodes*/) {}
  /// For a curriculum: gives one copy new values, which its next `reset` or `load_state` takes up.
  /// `set_options` writes them into an options struct.
  virtual void set_parameters(Index /*index*/, const Metrics& /*values*/) {
    detail::refuse(
        "a curriculum needs an environment with parameters: give it `MyOptions& options()`, or in "
        "a batch override set_parameters()");
  }
  /// Returns false if it cannot draw.
  virtual bool draw_frame(Index /*index*/, Canvas& /*canvas*/) { return false; }
};

/// Makes a batch of the given size.
using BatchFactory = std::function<std::unique_ptr<EnvironmentBatch>(Index size)>;

/// Makes one environment or one game a call, by value or behind a smart pointer; or else it is a
/// `BatchFactory`. It has one of these forms, where `MyOptions` has a field table and is filled
/// from a config's `env.kwargs`:
///
///     make()
///     make(const MyOptions& options)
///     make(const EnvironmentContext& context)
///     make(const MyOptions& options, const EnvironmentContext& context)
///
/// With a context, it may instead return a `std::unique_ptr` to a batch of `context.size` copies.
template <class F>
concept EnvironmentFactory =
    std::convertible_to<F, BatchFactory> || Environment<detail::MadeBy<F>> ||
    detail::EnvironmentPointer<detail::MadeBy<F>> || detail::MadeGame<detail::MadeBy<F>> ||
    (!std::invocable<F&> &&
     std::convertible_to<detail::MadeBy<F>, std::unique_ptr<EnvironmentBatch>>);

}  // namespace tandem
