#include "tandem/agent/background.hpp"

#include <condition_variable>
#include <thread>

#include "agent/agent_core.hpp"
#include "agent/inbox.hpp"
#include "core/attempt.hpp"
#include "platform/float_mode.hpp"
#include "platform/system.hpp"

namespace tandem {

using detail::Rollout;

/// The host's threads and the learner's share only what `mutex_` guards, and hold it only to swap
/// pointers or to queue segments. So neither can hold up the other for long.
///
/// There are three copies of the policy. The learner loads published weights into `draft_` and
/// swaps it with `ready_`. The host swaps `ready_` with `acting_`, so its `act` never copies
/// weights.
class BackgroundLearner::Thread final : public detail::LearnerProxy {
 public:
  Thread(std::shared_ptr<detail::AgentCore> core, BackgroundOptions options)
      : core_(std::move(core)),
        options_(std::move(options)),
        acting_(new_copy()),
        inbox_(core_->schedule().round_steps == detail::UpdateSchedule::unlimited
                   ? 0
                   : core_->schedule().round_steps,
               inbox_bytes),
        ready_(new_copy()),
        draft_(new_copy()) {
    detail::require_threads("a background learner");
    core_->attach(*this);
    try {
      thread_ = std::thread([this] { run(); });
    } catch (...) {
      core_->detach();
      throw;
    }
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() override {
    static_cast<void>(detail::attempt([&] {
      stop();
      return true;
    }));
  }

  void wait() {
    refuse_own_thread("wait");
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return stopping_ || error_ || (asleep_ && inbox_.empty()); });
    lock.unlock();
    rethrow();
  }

  void stop() {
    refuse_own_thread("stop");
    if (!thread_.joinable()) return;
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    woken_.notify_one();
    thread_.join();
    core_->detach();
    rethrow();
  }

 private:
  static constexpr Index inbox_bytes = Index{64} << 20U;

  /// The weights at the end of a round, ready to act with.
  struct PolicyCopy {
    detail::ActingNetwork network;
    Metrics metrics{};
  };

  std::unique_ptr<PolicyCopy> new_copy() const {
    return std::make_unique<PolicyCopy>(PolicyCopy{detail::make_acting_network(core_->spec())});
  }

  void refuse_own_thread(std::string_view call) const {
    if (std::this_thread::get_id() == learner_id_)
      detail::refuse("the learner's own thread cannot call ", call, "()");
  }

  // The agent's side.

  void begin(const detail::ActingNetwork& latest, std::int64_t steps, Index streams) override {
    core_->learner().publisher().publish(latest, steps);
    load_published(*acting_);
    streams_ = streams;
    sent_steps_ = steps;
  }

  void accept(const detail::Segment& segment) override { outgoing_.accept(segment); }

  void send(std::int64_t steps, Index streams) override {
    if (outgoing_.size() == 0) return;
    std::unique_lock lock(mutex_);
    inbox_.add(outgoing_);
    sent_steps_ = steps;
    streams_ = streams;
    const bool wake = std::exchange(asleep_, false);
    lock.unlock();
    if (wake) woken_.notify_one();
  }

  void discard(std::uint64_t slot) override {
    if (outgoing_.discard(slot)) return;
    std::unique_lock lock(mutex_);
    inbox_.discard(slot);
    asleep_ = false;
    lock.unlock();
    woken_.notify_one();
  }

  PolicyCopy& newest() {
    if (fresh_) {
      const std::scoped_lock lock(mutex_);
      std::swap(acting_, ready_);
      fresh_ = false;
    }
    return *acting_;
  }
  detail::ActingNetwork& acting() override { return newest().network; }
  const Metrics& metrics() override { return newest().metrics; }

  void rethrow() override {
    if (!failed_) return;
    std::unique_lock lock(mutex_);
    const std::exception_ptr error = std::exchange(error_, nullptr);
    failed_ = false;
    lock.unlock();
    woken_.notify_one();
    if (error) std::rethrow_exception(error);
  }

  void finish(detail::Collector& collector) override {
    inbox_.add(outgoing_);
    for (const std::uint64_t slot : inbox_.slots_with_gaps()) collector.mark_gap(slot);
    core_->learner().count_dropped(take_inbox());
    deliver();
  }

  // The learner's side.

  void run() {
    learner_id_ = std::this_thread::get_id();
    const detail::LearningFloatMode mode;
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      if (error_ || (inbox_.empty() && !core_->driver().due())) {
        asleep_ = !error_;
        idle_.notify_all();
        woken_.wait(lock);
        continue;
      }
      asleep_ = false;
      const Index lost = take_inbox();
      const std::int64_t steps = sent_steps_;
      const Index streams = streams_;
      lock.unlock();
      const std::exception_ptr error = try_to_learn(lost, steps, streams);
      lock.lock();
      if (!error) continue;
      error_ = error;
      failed_ = true;
    }
  }

  std::exception_ptr try_to_learn(Index lost, std::int64_t steps, Index streams) noexcept {
    try {
      deliver();
      detail::Learner& learner = core_->learner();
      learner.count_dropped(lost);
      if (lost + learner.drop_stale(streams) > 0) learner.warn_of_dropping();
      if (core_->driver().due() && learner.advance(steps)) publish(steps);
      return nullptr;
    } catch (...) {
      const std::string message = detail::current_message();
      static_cast<void>(detail::attempt([&] {
        core_->log().write(LogLevel::error, "the background learner failed: ", message);
        return true;
      }));
      return std::current_exception();
    }
  }

  /// Returns the steps that the inbox has dropped.
  Index take_inbox() {
    discards_ = inbox_.take_discards();
    return inbox_.take(incoming_);
  }

  void deliver() {
    for (const std::uint64_t slot : std::exchange(discards_, {})) core_->driver().discard(slot);
    incoming_.send_to(core_->learner());
    incoming_.clear();
  }

  void load_published(PolicyCopy& copy) {
    core_->learner().publisher().load_newest(copy.network);
    copy.metrics = core_->driver().metrics();
  }

  void publish(std::int64_t steps) {
    core_->learner().publish(steps);
    load_published(*draft_);
    {
      const std::scoped_lock lock(mutex_);
      std::swap(draft_, ready_);
      fresh_ = true;
    }
    if (options_.on_update)
      options_.on_update({steps, core_->driver().updates(), core_->driver().metrics()});
  }

  std::shared_ptr<detail::AgentCore> core_;
  BackgroundOptions options_;

  // Under the agent's lock.
  Rollout outgoing_;
  std::unique_ptr<PolicyCopy> acting_;

  // Under `mutex_`, though the atomics may be read without it.
  std::mutex mutex_;
  std::condition_variable woken_;
  std::condition_variable idle_;
  detail::SegmentInbox inbox_;
  std::int64_t sent_steps_ = 0;
  Index streams_ = 0;
  std::unique_ptr<PolicyCopy> ready_;
  std::atomic<bool> fresh_ = false;
  std::exception_ptr error_;
  std::atomic<bool> failed_ = false;
  bool asleep_ = false;
  bool stopping_ = false;

  // The learner's own.
  Rollout incoming_;
  std::vector<std::uint64_t> discards_;
  std::unique_ptr<PolicyCopy> draft_;

  std::atomic<std::thread::id> learner_id_;
  std::thread thread_;
};

BackgroundLearner::BackgroundLearner(Agent& agent, BackgroundOptions options)
    : thread_(std::make_unique<Thread>(detail::shared_core(agent), std::move(options))) {}
BackgroundLearner::BackgroundLearner(BackgroundLearner&&) noexcept = default;
BackgroundLearner& BackgroundLearner::operator=(BackgroundLearner&&) noexcept = default;
BackgroundLearner::~BackgroundLearner() = default;

void BackgroundLearner::wait() {
  if (thread_) thread_->wait();
}

void BackgroundLearner::stop() {
  if (thread_) thread_->stop();
}

}  // namespace tandem
