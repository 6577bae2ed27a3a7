#pragma once

// How learning uses further cores without knowing of threads. Work is only ever divided so that
// each number is computed exactly as one thread would, so no result depends on who did what.

#include "tandem/core/matrix.hpp"

namespace tandem::detail {

/// Refers to a function of an index.
class Task {
 public:
  Task() = default;
  template <class Body>
  explicit Task(const Body* body)
      : body_(body),
        call_([](const void* held, Index index) { (*static_cast<const Body*>(held))(index); }) {}

  void operator()(Index index) const { call_(body_, index); }

 private:
  const void* body_ = nullptr;
  void (*call_)(const void*, Index) = nullptr;
};

/// The threads that `parallel_for` has here: 1 outside a `ThreadPool::Scope`, and 1 within a task.
Index available_threads();
void run_in_parallel(Index count, Task task);

/// Below this many multiply-adds, handing a task to another core costs more than it saves.
inline constexpr Index worthwhile_work = 150'000;

/// Calls `body` with 0 to `count` - 1, at once where there are threads and each call's `work`, in
/// multiply-adds, is worth it. A thread tends to get the same indices each time, and so finds their
/// data in its cache.
template <class Body>
void parallel_for(Index count, Index work, const Body& body) {
  if (count > 1 && work >= worthwhile_work && available_threads() > 1) {
    run_in_parallel(count, Task(&body));
    return;
  }
  for (Index i = 0; i < count; ++i) body(i);
}

/// One of `count` nearly equal parts of 0 to `size`, which start at multiples of `grain`. The last
/// takes what is left over.
struct Share {
  Share(Index index, Index count, Index size, Index grain) : first(0), length(size) {
    if (count == 1) return;
    first = size / grain * index / count * grain;
    length = (index + 1 == count ? size : size / grain * (index + 1) / count * grain) - first;
  }

  Index first;
  Index length;
};

/// Into how many parts to divide `size` things that make `work` in all.
inline Index share_count(Index size, Index grain, Index work) {
  if (work < 2 * worthwhile_work || available_threads() == 1) return 1;
  return (std::max)(Index{1},
                    (std::min)({available_threads(), size / grain, work / worthwhile_work}));
}

}  // namespace tandem::detail
