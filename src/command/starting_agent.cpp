// The agents that a run starts with: new ones, with the weights of any --from.

#include "agent/checkpoint.hpp"
#include "command/jobs/jobs.hpp"
#include "command/run_folder.hpp"
#include "policy/policy_spec_json.hpp"
#include "run/distributed_run.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

/// Returns what it took from a policy with other spaces, if it did.
std::string start_from(Agent& agent, const Policy& start, const Config& config) {
  std::string carried;
  try {
    if (agent.spec() == start.training_spec() && agent.policy().spec() == start.spec()) {
      agent.start_from(start);
    } else {
      carried = agent.adapt_from(start);
    }
  } catch (const InputError& error) {
    if (config.choices().empty()) throw;
    refuse(error.what(), R"( ("defaults": "auto" has chosen )", config.algorithm(),
           " without looking at that policy); train on its run's ", config_file, " instead");
  }
  if (config.fine_tuning() && !config.imitates()) agent.set_fine_tuning(*config.fine_tuning());
  return carried;
}

/// A lone policy starts every learner. Otherwise each takes the one of its name.
StartingAgent starting_learners(const Config& config, const fs::path& resume,
                                const Registry& registry) {
  StartingAgent made{config.make_agents()};
  if (!resume.empty() || config.from().empty()) return made;
  const std::map<std::string, Policy> starts = open_policies(config.from(), registry);
  for (auto& [name, agent] : made.agents) {
    made.carried +=
        start_from(agent,
                   starts.size() == 1 ? starts.begin()->second
                                      : find_named(starts, "learner of the earlier run", name),
                   config);
  }
  return made;
}

}  // namespace

// Weights fit one order of the named fields, so an agent that takes stored ones takes their order.
StartingAgent starting_agent(const Config& config, const fs::path& resume,
                             const Registry& registry) {
  if (config.fine_tuning() && config.from().empty() && !config.imitates())
    refuse("fine_tuning protects the policy that a run starts from; give one with --from");
  if (config.spaces() || makes_games(config.environment_factory()))
    return starting_learners(config, resume, registry);
  EnvironmentSpec spec = make_batch(config.environment_factory(), 1)->spec();
  std::optional<Policy> start;
  if (resume.empty() && !config.from().empty()) {
    start = open_policy(config.from(), registry);
    spec = ordered_like(spec, start->training_spec());
  }
  if (!resume.empty() && (spec.observation.named() || spec.action.named())) {
    const std::string stored = open_checkpoint(resume, resume_failure).metadata("spec");
    spec = ordered_like(spec, read_policy_spec(stored).environment);
  }
  StartingAgent made;
  Agent& agent = made.agents.emplace("", config.make_agent(spec)).first->second;
  if (start) made.carried = start_from(agent, *start, config);
  return made;
}

}  // namespace tandem::detail
