// A plug-in that leaves its background learner running.

#include <optional>
#include <tandem/tandem.hpp>
#include <thread>

namespace {

struct Training {
  tandem::Sac<> agent{tandem::Pendulum::spec()};
  tandem::BackgroundLearner learner{agent};
};

std::optional<Training> training;

}  // namespace

extern "C" [[gnu::visibility("default")]] void plugin_train() {
  tandem::Agent& agent = training.emplace().agent;
  for (int step = 0; step < 3000; ++step) agent.observe({agent.act({1, 0, 0})[0], {1, 0, 0}});
  while (agent.updates() == 0) std::this_thread::yield();
}

extern "C" [[gnu::visibility("default")]] void plugin_stop() { training.reset(); }
