#include "platform/thread_pool.hpp"

#include <atomic>
#include <latch>
#include <thread>

#include "support/testing.hpp"

namespace tandem::test {

TEST_CASE("A thread pool does each task once, and passes on the first error after all have ended",
          "[platform]") {
  detail::ThreadPool pool(5);
  for (Index round = 0; round < 300; ++round) {
    std::vector<int> done(1 + round % 9);
    const auto count = [&](Index i) { ++done[i]; };
    pool.run(std::ssize(done), detail::Task(&count), 1 + round % 7);
    REQUIRE(done == std::vector(done.size(), 1));
    if (round % 50 == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));  // They fall asleep.
  }

  std::latch together(5);
  std::atomic<int> ended = 0;
  const auto fail = [&](Index i) {
    together.arrive_and_wait();
    ++ended;
    if (i >= 2) throw std::domain_error(detail::text("task ", i));
  };
  check_throws<std::domain_error>([&] { pool.run(5, detail::Task(&fail), 5); }, "task 2");
  CHECK(ended == 5);
}

}  // namespace tandem::test
