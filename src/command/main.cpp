// The command, and the siblings to which it hands a job that needs LibTorch or MPI.

#include "tandem/command/command.hpp"

#ifdef TANDEM_WITH_TORCH
#include <ATen/Parallel.h>

#include "tandem/config/detail/torch_agents.hpp"
#endif
#ifdef TANDEM_WITH_MPI
#include "tandem/mpi.hpp"
#endif

int main(int argc, char** argv) {
  tandem::Registry registry;
#ifdef TANDEM_WITH_TORCH
  // Left to itself LibTorch takes every core, and its sums depend on how many there are.
  at::set_num_threads(1);
  tandem::detail::set_thread_use(
      registry, [](tandem::Index threads) { at::set_num_threads(static_cast<int>(threads)); });
  tandem::add_backend<tandem::Torch>(registry);
#endif
#ifdef TANDEM_WITH_MPI
  tandem::add_mpi(registry);
#endif
  return tandem::run_command(argc, argv, registry);
}
