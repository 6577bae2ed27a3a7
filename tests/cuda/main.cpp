// tandem_device_tests [DEVICE]
// Compares networks and algorithms on a device with the CPU, and trains there. Without that device
// its status is 77, for skipped.

#include <ATen/Context.h>
#include <torch/cuda.h>

#include "cuda/device_checks.hpp"

namespace {

/// It comes first, since any later check occupies GPU 0.
void check_second_gpu(tandem::test::DeviceChecks& checks) {
  if (checks.device() != "cuda" || torch::cuda::device_count() < 2) {
    std::puts("SKIPPED: training on cuda:1 needs two GPUs, and the device 'cuda'");
    return;
  }
  checks.at_most(0, "after training on cuda:1, the contexts on GPU 0 are", [] {
    tandem::CartPole env;
    tandem::Ppo agent(env.spec(), {.rollout_steps = 64}, tandem::Torch("cuda:1"));
    tandem::train(agent, env, {.steps = 128});
    return at::detail::getCUDAHooks().hasPrimaryContext(0) ? 1.0 : 0.0;
  });
}

}  // namespace

int main(int argc, char** argv) {
  tandem::test::DeviceChecks checks(argc > 1 ? argv[1] : "cuda");
  try {
    const tandem::Torch backend(checks.device());
  } catch (const tandem::InputError& error) {
    std::printf("SKIPPED: %s\n", error.what());
    return 77;
  }
  at::globalContext().setDeterministicCuDNN(true);
  check_second_gpu(checks);
  check_networks(checks);
  check_algorithms(checks);
  return checks.passed() ? 0 : 1;
}
