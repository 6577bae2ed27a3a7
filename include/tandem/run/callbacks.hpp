#pragma once

// The callbacks of a run, and their events. An event's spans and references live only during the
// callback, and its counts are those of the current call of `train`, and of any that it resumed.

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "tandem/agent/update_event.hpp"
#include "tandem/core/flow.hpp"
#include "tandem/core/metrics.hpp"
#include "tandem/rollout/events.hpp"
#include "tandem/run/evaluate.hpp"

namespace tandem {

/// A function of an event that returns a `Flow`, or nothing if it never stops the run.
template <class Event>
class Callback {
 public:
  Callback() = default;

  template <std::invocable<const Event&> Function>
    requires(!std::same_as<Function, Callback>)
  Callback(Function function) {
    using Returned = std::invoke_result_t<Function&, const Event&>;
    static_assert(std::is_void_v<Returned> || std::same_as<Returned, Flow>,
                  "a callback returns nothing, or tandem::Flow::proceed or tandem::Flow::stop");
    // An empty std::function or a null pointer stays empty.
    if (std::function<Returned(const Event&)> held = std::move(function)) {
      if constexpr (std::is_void_v<Returned>) {
        function_ = [held = std::move(held)](const Event& event) {
          held(event);
          return Flow::proceed;
        };
      } else {
        function_ = std::move(held);
      }
    }
  }

  explicit operator bool() const { return static_cast<bool>(function_); }
  Flow operator()(const Event& event) const { return function_ ? function_(event) : Flow::proceed; }

 private:
  std::function<Flow(const Event&)> function_;
};

namespace detail {

/// Makes `slot` call `added` too, after what it calls now. Either may stop the run.
template <class Event>
void chain(Callback<Event>& slot, std::type_identity_t<Callback<Event>> added) {
  slot = [first = std::move(slot), second = std::move(added)](const Event& event) {
    const Flow flow = first(event);
    return second(event) == Flow::stop ? Flow::stop : flow;
  };
}

}  // namespace detail

/// One of the periodic evaluations.
struct EvaluationEvent {
  const Policy& policy;
  const Evaluation& result;
  std::int64_t steps = 0;
  /// Whether it is the policy to keep, so far.
  bool best = false;
};

/// A row of metrics is about to be written. Whatever is `set` in it now is written too.
struct MetricsEvent {
  /// The agent's own count.
  std::int64_t steps = 0;
  Metrics& metrics;
};

/// A checkpoint is safely on the disk.
struct CheckpointEvent {
  const std::filesystem::path& path;
  std::int64_t steps = 0;
};

/// How far a run has come.
struct Progress {
  std::int64_t steps = 0;
  std::int64_t total_steps = 0;
  std::int64_t updates = 0;
  /// Of the whole run, evaluation included.
  double seconds = 0;
  /// The episodes that ended since the last report, and their mean return if there were any.
  std::int64_t episodes = 0;
  std::optional<double> mean_return{};
  /// The mean return of the latest evaluation.
  std::optional<double> evaluation{};
  Metrics metrics{};
};

}  // namespace tandem
