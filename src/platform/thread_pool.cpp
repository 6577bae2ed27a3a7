#include "platform/thread_pool.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "platform/float_mode.hpp"
#include "platform/processor.hpp"
#include "platform/system.hpp"

namespace tandem::detail {
namespace {

thread_local ThreadPool* current_pool = nullptr;

}  // namespace

/// A range of indices of a task, and what came of it.
struct Assignment {
  Task task{};
  Index first = 0;
  Index end = 0;
  std::exception_ptr error{};

  void run() noexcept {
    try {
      for (Index i = first; i < end; ++i) task(i);
    } catch (...) {
      error = std::current_exception();
    }
  }
};

class alignas(128) ThreadPool::Worker {
 public:
  explicit Worker(bool spins) : spins_(spins), thread_([this] { serve(); }) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    announce(State::dismissed);
    thread_.join();
  }

  void offer(const Assignment& assignment) {
    assignment_ = assignment;
    announce(State::offered);
  }

  void take_back_if_unstarted() {
    if (state_ == State::offered && claim(State::idle)) assignment_.run();
  }

  std::exception_ptr finish() {
    while (state_ != State::idle) await([](State state) { return state == State::idle; });
    return std::exchange(assignment_.error, nullptr);
  }

 private:
  enum class State : std::uint8_t { idle, offered, started, dismissed };

  bool claim(State next) {
    State expected = State::offered;
    return state_.compare_exchange_strong(expected, next);
  }

  void announce(State state) {
    state_ = state;
    if (sleepers_ == 0) return;
    {
      const std::scoped_lock lock(mutex_);
    }
    changed_.notify_all();
  }

  /// May also return early.
  template <class Test>
  void await(const Test& test) {
    using Clock = std::chrono::steady_clock;
    // About what it costs to sleep and be woken.
    constexpr std::chrono::microseconds patience(100);
    if (test(state_)) return;
    for (const auto start = Clock::now(); spins_ && Clock::now() - start < patience;) {
      for (int i = 0; i < 32; ++i) {
        if (test(state_)) return;
        relax_core();
      }
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    // One change is enough to wake up for: an offer that was taken back means that more are coming.
    if (!test(state_)) changed_.wait(lock);
    --sleepers_;
  }

  void serve() {
    while (state_ != State::dismissed) {
      await([](State state) { return state != State::idle; });
      if (!claim(State::started)) continue;
      assignment_.run();
      announce(State::idle);
    }
  }

  std::atomic<State> state_ = State::idle;
  std::atomic<int> sleepers_ = 0;
  Assignment assignment_;
  bool spins_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_;
};

ThreadPool::ThreadPool(Index size) : ThreadPool(size, size > 1 ? usable_cores() : 1) {}

ThreadPool::ThreadPool(Index size, Index cores) : width_(std::min(size, cores)) {
  if (size > 1) require_threads("training on several threads");
  for (Index i = 1; i < size; ++i) workers_.push_back(std::make_unique<Worker>(i < width_));
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(Index count, Task task, Index width) {
  const Index used = std::min<Index>({count, width, std::ssize(workers_) + 1});
  const auto assignment = [&](Index thread) {
    return Assignment{task, (count * thread + used - 1) / used,
                      (count * (thread + 1) + used - 1) / used};
  };
  const auto helpers = std::span(workers_).first(used - 1);
  for (Index i = 1; i < used; ++i) helpers[i - 1]->offer(assignment(i));
  Assignment own = assignment(0);
  own.run();
  for (const auto& worker : helpers) worker->take_back_if_unstarted();
  for (const auto& worker : helpers) {
    const std::exception_ptr error = worker->finish();
    if (!own.error) own.error = error;
  }
  if (own.error) std::rethrow_exception(own.error);
}

ThreadPool::Scope::Scope(ThreadPool& pool) : previous_(std::exchange(current_pool, &pool)) {}
ThreadPool::Scope::~Scope() { current_pool = previous_; }

Index available_threads() { return current_pool != nullptr ? current_pool->width() : 1; }

void run_in_parallel(Index count, Task task) {
  const Index width = available_threads();
  ThreadPool& pool = *current_pool;
  const ThreadPool::Scope restored_afterwards(pool);
  current_pool = nullptr;
  const auto as_on_the_caller = [&](Index index) {
    const LearningFloatMode mode;
    task(index);
  };
  pool.run(count, Task(&as_on_the_caller), width);
}

}  // namespace tandem::detail
