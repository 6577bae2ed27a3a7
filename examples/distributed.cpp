// mpiexec -n 3 example_distributed
// Every rank runs the same program. On one host, MPICH also wants: -launcher fork -iface lo

#include <cstdio>
#include <tandem/mpi.hpp>
#include <tandem/tandem.hpp>

int main() {
  tandem::Mpi ranks;
  const auto make = [] { return tandem::CartPole(); };
  tandem::Impala agent(tandem::CartPole::spec(), {.seed = 1});
  const tandem::TrainResult result = tandem::train(agent, make,
                                                   {.steps = 200'000,
                                                    .environments = 8,
                                                    .evaluation = tandem::EvaluationSchedule(),
                                                    .ranks = &ranks});
  if (ranks.rank() == 0) std::printf("Mean return %.1f\n", result.score->mean_return);
  return result.score->mean_return > 200 ? 0 : 1;
}
