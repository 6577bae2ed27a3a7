// A network, an optimizer and a target network by hand, with no agent. A state that pays 1 and
// leads to itself is worth 1 / (1 - gamma), which bootstrapping from the target finds.

#include <cmath>
#include <iostream>
#include <tandem/tandem.hpp>

int main() {
  constexpr float gamma = 0.9F;
  tandem::DenseNetwork online(
      {.observation = tandem::Box({1}), .outputs = 1, .options = {.hidden = {16}}});
  tandem::DenseNetwork target = online.twin();
  // Every fifth update, move the target half of the way to the online network.
  tandem::TargetSync sync(online, target, {.every = 5, .tau = 0.5});
  tandem::Descent descent({.norm = 10});
  descent.add(online, tandem::Sgd{}, 0.005);

  const tandem::Matrix state(1, 1);
  tandem::Matrix gradient(1, 1);
  for (int update = 0; update < 5'000; ++update) {
    const float wanted = 1 + gamma * target.evaluate({state})(0, 0);
    const float value = online.forward({state})(0, 0);
    gradient(0, 0) = tandem::SquaredError()(value - wanted).gradient;
    online.backward(gradient);
    descent.step();
    sync.update();
  }

  for (const auto& parameter : online.parameters()) {
    std::cout << parameter.name() << ": " << parameter.read().values.size() << " values\n";
  }
  const float value = online.evaluate({state})(0, 0);
  std::cout << "Value: " << value << '\n';
  return std::abs(value - 1 / (1 - gamma)) < 0.05 ? 0 : 1;
}
