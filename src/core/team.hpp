#pragma once

#include <memory>
#include <vector>

#include "tandem/core/detail/side_by_side.hpp"

namespace tandem::detail {

/// The caller's thread and some more, for work that is divided and then waited for. After a task a
/// worker spins for a moment, in case another follows, and then sleeps. The caller takes back any
/// share that has not been started, so a worker without a core holds nothing up.
class Team {
 public:
  /// `size` counts the caller.
  explicit Team(Index size);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// How many of its threads have a core.
  Index width() const { return width_; }

  /// Calls `task` with 0 to `count` - 1 on at most `width` threads, and returns when all have
  /// ended. Of several exceptions, the one with the lowest index is thrown.
  void run(Index count, Task task, Index width);

  /// Gives `side_by_side` on this thread as many of the team as there are cores, while it lives.
  class Loan {
   public:
    explicit Loan(Team& team);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

   private:
    Team* previous_;
  };

 private:
  class Worker;

  Index width_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace tandem::detail
