#pragma once

#include <functional>
#include <memory>

#include "tandem/agent/agent.hpp"
#include "tandem/agent/update_event.hpp"

namespace tandem {

struct BackgroundOptions {
  /// Called on the learner's thread once a round's weights are out, with the agent's own counts.
  /// Learning waits for it and acting does not.
  std::function<void(const UpdateEvent&)> on_update{};
};

/// While it lives, the agent learns on a thread of its own, and none of the agent's calls waits for
/// learning. Acting takes up new weights whole, at the end of each round of updates.
///
/// What the learner throws comes out of the next `act`, `update`, `wait` or `stop`, once, and
/// learning pauses until then. One thread at a time may call `wait` or `stop`.
class BackgroundLearner {
 public:
  explicit BackgroundLearner(Agent& agent, BackgroundOptions options = {});
  BackgroundLearner(BackgroundLearner&& other) noexcept;
  BackgroundLearner& operator=(BackgroundLearner&& other) noexcept;
  /// Stops. An error that nobody has seen goes only to the agent's log.
  ~BackgroundLearner();

  /// Returns once no learning is due.
  void wait();
  /// Joins the thread after its current minibatch. What is still due is left to `agent.update()`.
  void stop();

 private:
  class Thread;
  std::unique_ptr<Thread> thread_;
};

}  // namespace tandem
