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
  // Small networks lose time to LibTorch's own threads, and one thread keeps runs repeatable.
  at::set_num_threads(1);
  tandem::add_backend<tandem::Torch>(registry);
#endif
#ifdef TANDEM_WITH_MPI
  tandem::add_mpi(registry);
#endif
  return tandem::run_command(argc, argv, registry);
}
