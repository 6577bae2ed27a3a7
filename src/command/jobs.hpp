#pragma once

#include <spdlog/logger.h>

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
  EvaluateOptions evaluation{};
  bool json = false;
};

struct Context {
  const Registry& registry;
  spdlog::logger& log;
};

/// Thrown, before anything is written, by a job that needs a backend which this program lacks.
struct NeedsBackend : std::exception {
  explicit NeedsBackend(std::string name) : backend(std::move(name)) {}
  std::string backend;
};

/// Writes a line to standard output and flushes it.
void print(std::string_view line);
std::string describe(const Evaluation& evaluation);

void train_job(const Arguments& arguments, const Context& context);
void config_job(const Arguments& arguments, const Context& context);
void list_job(const Arguments& arguments, const Context& context);
void eval_job(const Arguments& arguments, const Context& context);
void act_job(const Arguments& arguments, const Context& context);

inline constexpr const char* config_file = "config.json";
inline constexpr const char* policy_file = "policy.safetensors";

}  // namespace tandem::detail
