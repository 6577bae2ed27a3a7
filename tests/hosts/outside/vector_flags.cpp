// Trains on Eigen matrices, and prints results that must not depend on the vector flags
// of this file or of the library.

#include <Eigen/Core>
#include <iostream>
#include <tandem/tandem.hpp>

int main() {
  tandem::Sac agent({tandem::Box({2, 4}), tandem::Box({4}, -1, 1)},
                    {.batch_size = 16, .warmup_steps = 20});
  Eigen::Matrix<float, 2, 4> fixed = Eigen::Matrix<float, 2, 4>::Zero();
  Eigen::MatrixXd dynamic = Eigen::MatrixXd::Zero(5, 9);
  Eigen::Vector4d action;
  for (int step = 0; step < 100; ++step) {
    agent.act(fixed).copy_to(action);
    dynamic.block(1 + step % 2, 3, 1, 4) = action.transpose();
    fixed = dynamic.block(1, 3, 2, 4).cast<float>();
    agent.observe({.reward = action[0], .next_observation = dynamic.block(1, 3, 2, 4)});
    agent.update();
  }
  for (const float value : agent.policy().act(fixed)) std::cout << std::hexfloat << value << ' ';
  std::cout << '\n';
  return agent.updates() == 80 ? 0 : 1;
}
