// A host that starts MPI for a single thread is warned when it trains on two, and only then.

#include <tandem/mpi.hpp>
#include <tandem/tandem.hpp>

namespace {

bool warns_as_it_should(std::int64_t threads, int level) {
  tandem::Mpi ranks;
  tandem::CartPole env;
  tandem::Ppo agent(env.spec(), {.rollout_steps = 32});
  bool warned = false;
  agent.set_log([&](tandem::LogLevel /*level*/, std::string_view message) {
    warned = warned || message.find("MPI_THREAD_SERIALIZED") != std::string_view::npos;
  });
  tandem::train(agent, env, {.steps = 32, .threads = threads, .ranks = &ranks});
  return warned == (ranks.rank() == 0 && threads > 1 && level == MPI_THREAD_SINGLE);
}

}  // namespace

int main() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SINGLE, &level);
  const bool alone = warns_as_it_should(1, level);
  const bool threaded = warns_as_it_should(2, level);
  MPI_Finalize();
  return alone && threaded ? 0 : 1;
}
