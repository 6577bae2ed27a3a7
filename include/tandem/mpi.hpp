#pragma once

// Runs over several machines. Link tandem::mpi, and include <tandem/tandem.hpp> for the rest.

#include <mpi.h>

#include "tandem/distributed/ranks.hpp"

namespace tandem {

class Registry;

/// The ranks of a communicator, for `TrainOptions::ranks`. Every one of them has to make and to
/// destroy its own. It works on a duplicate, so your own messages never meet Tandem's.
///
/// If MPI has not been initialised, this does that, and finalises it again when destroyed. Only the
/// thread that calls `train` calls MPI.
class Mpi : public Ranks {
 public:
  explicit Mpi(MPI_Comm communicator = MPI_COMM_WORLD);
};

/// Lets `run_command` take --distributed, with no sibling program.
void add_mpi(Registry& registry);

}  // namespace tandem
