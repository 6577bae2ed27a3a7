#pragma once

#include <memory>
#include <vector>

#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem::detail {

/// The caller's thread and some more, for work that is divided and then waited for. After a task a
/// worker spins for a moment, in case another follows, and then sleeps. The caller takes back any
/// share that has not been started, so a worker without a core holds nothing up.
class ThreadPool {
 public:
  /// `size` counts the caller.
  explicit ThreadPool(Index size);
  /// As on a machine with that many cores.
  ThreadPool(Index size, Index cores);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// How many of its threads have a core.
  Index width() const { return width_; }

  /// Calls `task` with 0 to `count` - 1 on at most `width` threads, and returns when all have
  /// ended. Of several exceptions, the one with the lowest index is thrown.
  void run(Index count, Task task, Index width);

  /// While it lives, `parallel_for` on this thread uses the pool, with at most a thread for each
  /// core.
  class Scope {
   public:
    explicit Scope(ThreadPool& pool);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    ThreadPool* previous_;
  };

 private:
  class Worker;

  Index width_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace tandem::detail
