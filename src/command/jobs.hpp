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
  std::string env{};
  std::string format{};
  std::string name{};
  EvaluateOptions evaluation{};
  std::vector<std::string> workloads{};
  std::int64_t repeats = 3;
  bool json = false;
};

/// Thrown, before anything is written, by a job that needs a backend which this program lacks.
struct NeedsBackend : std::exception {
  explicit NeedsBackend(std::string name) : backend(std::move(name)) {}
  std::string backend;
};

/// Writes a line to standard output and flushes it.
void print(std::string_view line);
std::string describe(const Evaluation& evaluation);

/// Refuses one that cannot be run as it stands.
Config load_config(const std::string& source, const std::vector<std::string>& overrides,
                   const Registry& registry);

void bench_job(const Arguments& arguments, const Registry& registry);
void train_job(const Arguments& arguments, const Registry& registry);
void config_job(const Arguments& arguments, const Registry& registry);
void list_job(const Arguments& arguments, const Registry& registry);
void eval_job(const Arguments& arguments, const Registry& registry);
void act_job(const Arguments& arguments, const Registry& registry);
void export_job(const Arguments& arguments, const Registry& registry);

inline constexpr const char* config_file = "config.json";
inline constexpr const char* policy_file = "policy.safetensors";

}  // namespace tandem::detail
