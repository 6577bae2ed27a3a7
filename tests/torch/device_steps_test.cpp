// The step that a device takes by itself, with no wait for the gradient's norm. Here its tensors
// are on the CPU, so that it can be compared with the host's.

#include "torch/libtorch.hpp"

namespace tandem::test {

TEST_CASE("A device clips and steps as the host does, and stays put if the norm is not finite",
          "[torch]") {
  using Device = detail::DeviceSupport<TorchArray>;
  const std::vector<AnyOptimizer> optimizers{Sgd{}, Sgd{0.9, 0.1}, RmsProp{0.9, 0.01, 0.5, 0.1},
                                             Adam{0.5, 0.9, 0.01, 0.1}, AdamW{}};
  for (const AnyOptimizer& optimizer : optimizers) {
    for (const Clipping& clipping :
         {Clipping{}, Clipping{.norm = 0.5}, Clipping{.norm = 100}, Clipping{1.5, 0.7}}) {
      Random random(5);
      const auto numbers = [&] { return TorchArray(tensor_of(random_matrix(1, 6, random))[0]); };
      std::vector<Device::Arrays> there;
      std::vector<Parameter<TorchArray>> here;
      Descent descent(clipping);
      for (int part = 0; part < 2; ++part) {
        const TorchArray weights = numbers();
        there.push_back(
            {weights, weights.zeros(6), weights.zeros(Index{6} * optimizer.state_size())});
        here.emplace_back("part", Shape{6}, TorchArray(weights.tensor().clone()), weights.zeros(6));
        descent.add(here.back(), optimizer, 0.1);
      }

      detail::Transfers transfers;
      std::int64_t count = 0;
      for (const float first : {1.0F, not_a_number, -2.0F, infinite, 0.5F}) {
        for (int part = 0; part < 2; ++part) {
          there[part].gradients.blend(numbers(), 1);
          if (part == 1) there[part].gradients.tensor()[0] = first;
          here[part].gradient().blend(there[part].gradients, 1);
          Device::measure(transfers, there[part].gradients, clipping.value);
        }
        const auto squares = transfers.queue->end_norm();
        for (const Device::Arrays& arrays : there)
          Device::descend(transfers, optimizer, arrays, 0.1,
                          {0, count + 1, clipping.norm, clipping.value});
        transfers.wait();

        if (std::isfinite(first)) {
          CHECK(distance(std::sqrt(squares->front()), descent.step()) < 1e-6);
          ++count;
        } else {
          CHECK(!std::isfinite(squares->front()));
        }
        for (int part = 0; part < 2; ++part)
          CHECK(distance(flat(there[part].weights.tensor()), flat(here[part].values().tensor())) <
                1e-6);
      }
    }
  }
}

}  // namespace tandem::test
