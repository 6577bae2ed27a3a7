#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "command/log.hpp"
#include "config/config_source.hpp"
#include "config/environment_choice.hpp"
#include "run/evaluation/evaluation_episodes.hpp"
#include "tandem/run/match.hpp"

namespace tandem::detail {

/// What the command line asked for.
struct Arguments {
  /// How to run this program again, as a shell's word.
  std::string program{};
  /// A preset, a config file, a run or a policy.
  std::string source{};
  std::vector<std::string> overrides{};
  std::string out{};
  std::string resume{};
  /// The run or the policy that a new run starts from.
  std::string from{};
  std::optional<std::int64_t> stop_after{};
  std::optional<std::int64_t> seeds{};
  /// The ranges of --sweep.
  std::vector<std::string> sweep{};
  std::optional<std::int64_t> trials{};
  /// What to report on.
  std::vector<std::string> runs{};
  std::string weights{};
  /// What `imitate` learns from.
  std::string data{};
  std::string teacher{};
  std::string env{};
  std::string format{};
  std::string name{};
  EvaluateOptions evaluation{};
  /// The second player of a match, or --opponent.
  std::string opponent{};
  double opponent_temperature = 0;
  MatchOptions match{};
  /// Set, and perhaps empty, if an animation is asked for.
  std::optional<std::string> animation{};
  std::vector<std::string> workloads{};
  std::int64_t repeats = 3;
  bool json = false;
  bool distributed = false;
  bool details = false;
  bool distribution = false;
  /// At the level of --log-level.
  CommandLog log{};
};

/// Thrown, before anything is written, by a job that needs what this program lacks: torch or mpi.
struct NeedsSibling : std::exception {
  static NeedsSibling backend(const std::string& name) {
    return {name, text("this job needs the ", name, " backend"),
            "use the dense backend on the CPU"};
  }
  static NeedsSibling mpi() {
    return {"mpi", "--distributed needs MPI", "call add_mpi in a command of your own"};
  }

  NeedsSibling(std::string name, std::string why, std::string otherwise)
      : part(std::move(name)), reason(std::move(why)), alternative(std::move(otherwise)) {}

  std::string part;
  /// For the error, where there is no such program.
  std::string reason;
  std::string alternative;
};

/// Thrown by a job that has put its work away after a signal.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

/// Whether the program that has that part lies beside this one.
bool has_sibling(const std::string& part);

/// Writes a line to standard output and flushes it.
void print(std::string_view line);
std::string describe(const Evaluation& evaluation, const Metrics& info);

/// Refuses one that cannot be run as it stands.
Config load_config(const std::string& source, const std::vector<std::string>& overrides,
                   const Registry& registry, const SpaceLookup& spaces = {});
/// Empty for a config that has only spaces.
BatchFactory factory_or_none(const Config& config);
/// Says what "defaults": "auto" chose, if anything.
void log_choices(const Config& config, const CommandLog& log);
/// Gives LibTorch the threads of a run that is about to start.
void pass_on_threads(const Config& config, const Registry& registry);

/// The same for a job that does not train, and so needs no `steps`.
Config load_agent_config(const std::string& source, const std::vector<std::string>& overrides,
                         const Registry& registry, const SpaceLookup& spaces = {});
/// From a run's folder, a policy file or a checkpoint.
Policy open_policy(const std::string& source, const Registry& registry);
/// The same by learner, for a run that may have several. A lone policy has an empty name.
std::map<std::string, Policy> open_policies(const std::string& source, const Registry& registry);
/// That of --env, or else the one that the policy from `source` names.
EnvironmentChoice environment_of(const Policy& policy, const std::string& source,
                                 const Arguments& arguments, const Registry& registry);
struct GameEvaluation {
  const std::map<std::string, Policy>& policies;
  const BatchFactory& factory;
  const BatchRequest& request;
  const EvaluateOptions& options;
  const EvaluationControl& control;
};
/// Says whom a game's evaluations play against, if anyone.
void log_opponent(const TrainOptions& options, const CommandLog& log);
/// Refuses a game in which the final return does not say which run is better.
void require_rankable_game(const Config& config);
/// With the players and the opponent that the policies' run evaluated with.
PlayedEpisodes evaluate_in_game(const Arguments& arguments, const Registry& registry,
                                const GameEvaluation& wanted);

struct StartingAgent {
  /// Only a game has several.
  std::map<std::string, Agent> agents{};
  /// What it took from a policy with other spaces, if it did.
  std::string carried{};
};
/// For a run that is resumed from the checkpoint `resume`, or that starts afresh if that is empty.
StartingAgent starting_agent(const Config& config, const std::filesystem::path& resume,
                             const Registry& registry);

void bench_job(const Arguments& arguments, const Registry& registry);
void train_job(const Arguments& arguments, const Registry& registry);
void imitate_job(const Arguments& arguments, const Registry& registry);
void record_job(const Arguments& arguments, const Registry& registry);
void train_seeds(const Arguments& arguments, const Registry& registry);
void train_sweep(const Arguments& arguments, const Registry& registry);
void report_job(const Arguments& arguments, const Registry& registry);
void import_job(const Arguments& arguments, const Registry& registry);
void config_job(const Arguments& arguments, const Registry& registry);
void list_job(const Arguments& arguments, const Registry& registry);
void eval_job(const Arguments& arguments, const Registry& registry);
void match_job(const Arguments& arguments, const Registry& registry);
void act_job(const Arguments& arguments, const Registry& registry);
void export_job(const Arguments& arguments, const Registry& registry);

}  // namespace tandem::detail
