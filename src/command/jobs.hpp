#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tandem/run/config.hpp"

namespace tandem::detail {

/// What the command line asked for.
struct Arguments {
  /// A preset, a config file, a run or a policy.
  std::string source{};
  std::vector<std::string> overrides{};
  std::string out{};
  std::string resume{};
  /// The run or the policy that a new run starts from.
  std::string from{};
  std::optional<std::int64_t> stop_after{};
  std::optional<std::int64_t> seeds{};
  /// What to report on.
  std::vector<std::string> runs{};
  std::string weights{};
  std::string env{};
  std::string format{};
  std::string name{};
  EvaluateOptions evaluation{};
  std::vector<std::string> workloads{};
  std::int64_t repeats = 3;
  bool json = false;
  bool distributed = false;
};

/// Thrown, before anything is written, by a job that needs what this program lacks: torch or mpi.
struct NeedsBackend : std::exception {
  explicit NeedsBackend(std::string name) : backend(std::move(name)) {}
  std::string backend;
};

/// Thrown by a job that has put its work away after a signal.
struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

/// Whether the program that has that backend lies beside this one.
bool has_sibling(const std::string& backend);

/// Writes a line to standard output and flushes it.
void print(std::string_view line);
std::string describe(const Evaluation& evaluation);

/// Refuses one that cannot be run as it stands.
Config load_config(const std::string& source, const std::vector<std::string>& overrides,
                   const Registry& registry);

/// The same for a job that does not train, and so needs no `steps`.
Config load_agent_config(const std::string& source, const std::vector<std::string>& overrides,
                         const Registry& registry);
/// From a run's folder or a policy file.
Policy open_policy(const std::string& source, const Registry& registry);

void bench_job(const Arguments& arguments, const Registry& registry);
void train_job(const Arguments& arguments, const Registry& registry);
void train_seeds(const Arguments& arguments, const Registry& registry);
void report_job(const Arguments& arguments, const Registry& registry);
void import_job(const Arguments& arguments, const Registry& registry);
void config_job(const Arguments& arguments, const Registry& registry);
void list_job(const Arguments& arguments, const Registry& registry);
void eval_job(const Arguments& arguments, const Registry& registry);
void act_job(const Arguments& arguments, const Registry& registry);
void export_job(const Arguments& arguments, const Registry& registry);

}  // namespace tandem::detail
