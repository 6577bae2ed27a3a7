// A program written against version 2 of the MPI interface, for a job of three ranks. It starts MPI
// itself, and gives Tandem a communicator of its own.

#include <tandem/mpi.hpp>
#include <tandem/tandem.hpp>

namespace {

/// Every rank gets the same policy.
bool trains(tandem::Agent agent, tandem::Ranks& ranks) {
  const tandem::TrainResult result = tandem::train(
      agent, [] { return tandem::CartPole(); }, {.steps = 600, .environments = 6, .ranks = &ranks});
  const std::vector<std::byte> own = result.policy.to_bytes();
  std::vector<std::byte> first = own;
  MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
  return result.steps >= 600 && result.updates > 0 && first == own;
}

}  // namespace

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  bool passed = false;
  {
    tandem::Mpi ranks(MPI_COMM_WORLD);
    const tandem::EnvironmentSpec spec = tandem::CartPole::spec();
    const bool replicas = trains(tandem::Ppo(spec, {.rollout_steps = 120}), ranks);
    const bool samplers = trains(tandem::Dqn(spec, {.warmup_steps = 500}), ranks);
    passed = replicas && samplers && ranks.size() == 3 && ranks.rank() < 3;
  }
  tandem::Registry registry;
  tandem::add_mpi(registry);
  MPI_Finalize();
  return passed ? 0 : 1;
}
