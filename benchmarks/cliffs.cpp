// A training step's share of the core's peak, over widths and batches. Prints a Markdown table.

#include <cstdio>
#include <tandem/tandem.hpp>

#include "math/peak.hpp"
#include "timing.hpp"

namespace {

using namespace tandem;

/// Forward, backward and Adam on a network of 4 inputs, two hidden layers of ReLU and 1 output.
class TrainingStep {
 public:
  TrainingStep(const std::vector<Index>& hidden, Index batch)
      : network_({.observation = Box({4}), .options = {.hidden = hidden}}),
        input_(batch, 4),
        gradient_(batch, 1) {
    descent_.add(network_.block(), Adam{}, 1e-6);
    Random random;
    for (Matrix* matrix : {&input_, &gradient_}) {
      for (float& value : matrix->flat()) value = static_cast<float>(random.normal());
    }
    // Three products a layer, but none back to the inputs.
    operations_ = static_cast<double>(
        2 * batch * (2 * hidden[0] * 4 + 3 * hidden[0] * hidden[1] + 3 * hidden[1]));
  }

  void time() {
    constexpr double operations_a_run = 3e8;
    best_.run(1 + static_cast<std::int64_t>(operations_a_run / operations_), [&](std::int64_t) {
      network_.forward({input_});
      network_.backward(gradient_);
      descent_.step();
    });
  }
  double gigaflops() const { return operations_ / best_.seconds / 1e9; }

 private:
  DenseNetwork<> network_;
  Descent descent_;
  Matrix input_;
  Matrix gradient_;
  double operations_;
  benchmark::BestTime best_;
};

}  // namespace

int main() {
  const std::vector<std::vector<Index>> shapes{
      {64, 64}, {100, 100}, {256, 256}, {400, 300}, {512, 512}};
  std::vector<TrainingStep> steps;
  for (const auto& hidden : shapes) {
    for (const Index batch : {64, 100, 256, 1000}) steps.emplace_back(hidden, batch);
  }
  double peak = 0;
  for (int round = 0; round < 50; ++round) {
    for (TrainingStep& step : steps) step.time();
    if (round % 10 == 0) peak = std::max(peak, detail::measure_peak());
  }

  std::printf("| Widths | Batch 64 | 100 | 256 | 1,000 |\n|---|---|---|---|---|\n");

  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (i % 4 == 0)
      std::printf("| %s |", detail::text(shapes[i / 4][0], "-", shapes[i / 4][1]).c_str());
    std::printf(" %.0f%% |%s", 100 * steps[i].gigaflops() / peak, i % 4 == 3 ? "\n" : "");
  }
  std::printf("\nThe peak is %.0f GFLOP/s.\n", peak);
}
