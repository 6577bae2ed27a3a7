// Prints this core's multiply-add peak in GFLOP/s, with the kernels that training would use.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "tandem/math/detail/kernels.hpp"

int main() {
  using Clock = std::chrono::steady_clock;
  constexpr int repeats = 5;
  constexpr std::int64_t multiply_adds = 200'000'000;
  double best = 0;
  for (int i = 0; i < repeats; ++i) {
    const Clock::time_point start = Clock::now();
    const double operations = tandem::detail::kernels().spin(multiply_adds);
    best = std::max(best, operations / std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::cout << best / 1e9 << '\n';
}
