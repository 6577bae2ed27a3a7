// The sibling to which `tandem` hands any job that needs LibTorch.

#include <ATen/Parallel.h>

#include "tandem/tandem.hpp"
#include "tandem/torch/network.hpp"

int main(int argc, char** argv) {
  // Small networks lose time to LibTorch's own threads, and one thread keeps runs repeatable.
  at::set_num_threads(1);
  tandem::Registry registry;
  tandem::add_backend<tandem::Torch>(registry);
  return tandem::run_command(argc, argv, registry);
}
