#include "run/thread_tuner.hpp"

#include "support/testing.hpp"

namespace tandem::test {

TEST_CASE("The learner uses the thread pool or its own thread, whichever is faster at the time",
          "[run]") {
  detail::ThreadTuner tuner;
  Random random(1);
  constexpr double alone = 1e-4;
  for (const double together : {0.6e-4, 3e-4, 0.8e-4, 1.2e-4}) {
    constexpr int minibatches = 200'000;
    double total = 0;
    for (int i = 0; i < minibatches; ++i) {
      const double seconds = (tuner.use_pool() ? together : alone) * random.uniform(0.5, 1.5);
      tuner.record(seconds, 1);
      total += seconds;
    }
    CHECK(total < 1.04 * minibatches * std::min(together, alone));
  }
}

TEST_CASE("A long minibatch keeps the pool with no trials, unless one thread was faster", "[run]") {
  detail::ThreadTuner tuner;
  int alone = 0;
  const auto run = [&](double together_seconds, double alone_seconds) {
    alone = 0;
    for (int i = 0; i < 2000; ++i) {
      alone += tuner.use_pool() ? 0 : 1;
      tuner.record(tuner.use_pool() ? together_seconds : alone_seconds, 1);
    }
  };
  run(0.01, 0.02);
  CHECK(alone == 0);
  run(3e-4, 1e-4);
  REQUIRE(alone > 1000);
  run(0.01, 0.02);
  CHECK(alone < 200);
}

}  // namespace tandem::test
