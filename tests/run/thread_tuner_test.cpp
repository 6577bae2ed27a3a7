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

}  // namespace tandem::test
