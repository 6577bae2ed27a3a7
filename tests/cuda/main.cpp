// tandem_device_tests [DEVICE]
// Compares networks and algorithms on a device with the CPU, and trains there. Without that device
// its status is 77, for skipped.

#include <ATen/Context.h>

#include "cuda/device_checks.hpp"

int main(int argc, char** argv) {
  tandem::test::DeviceChecks checks(argc > 1 ? argv[1] : "cuda");
  try {
    const tandem::Torch backend(checks.device());
  } catch (const tandem::InputError& error) {
    std::printf("SKIPPED: %s\n", error.what());
    return 77;
  }
  at::globalContext().setDeterministicCuDNN(true);
  check_networks(checks);
  check_algorithms(checks);
  return checks.passed() ? 0 : 1;
}
