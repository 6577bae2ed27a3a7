#pragma once

#include <any>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/config/registry.hpp"
#include "tandem/run/train.hpp"

namespace tandem {

class Config;

namespace detail {
/// The acting side of the agent that `config` describes, with no learner and no replay.
SamplerSpec sampler_spec(const Config& config, const EnvironmentSpec& spec);
struct SpaceLookup;
struct ImitationChoice;
Config parse_config(std::string_view json, const std::vector<std::string>& overrides,
                    const Registry& registry, const SpaceLookup& spaces);
}  // namespace detail

/// A checked description of a run. Its JSON keys are `algorithm`, `env` or `spaces`, `from`,
/// `fine_tuning`, `imitation`, `backend`, `device`, `precision` and `defaults`, with the members of
/// `TrainOptions` and of the algorithm's options beside them.
class Config {
 public:
  /// Each override is `a.b=VALUE`, where VALUE is JSON or a bare word. With `"defaults": "auto"`
  /// it makes the environment once, to see its spaces.
  static Config parse(std::string_view json, const std::vector<std::string>& overrides = {},
                      const Registry& registry = {});
  /// From a preset's name, or else a file's path.
  static Config load(const std::string& preset_or_file,
                     const std::vector<std::string>& overrides = {}, const Registry& registry = {});
  /// What `"defaults": "auto"` chooses for those spaces and that many steps, around any overrides.
  static Config automatic(const EnvironmentSpec& spec, std::int64_t steps,
                          const std::vector<std::string>& overrides = {},
                          const Registry& registry = {});
  static std::vector<std::string> presets();

  const std::string& algorithm() const { return algorithm_; }
  /// The environment's name; or, where it has options or is a command, its JSON.
  const std::string& env() const { return env_; }
  /// The run or the policy whose weights the command starts from; empty for random ones. In C++,
  /// call `Agent::start_from` with it.
  const std::string& from() const { return from_; }
  /// For `Agent::set_fine_tuning`, after that.
  const std::optional<FineTuning>& fine_tuning() const { return fine_tuning_; }
  /// Whether it has `imitation.data` or `imitation.teacher`. Its agents are then the imitators of
  /// its algorithm's, and its `train_options` those of their run.
  bool imitates() const { return imitation_run_.has_value(); }
  /// What a config without an `env` may have in its place.
  const std::optional<EnvironmentSpec>& spaces() const { return spaces_; }
  const std::string& backend() const { return backend_; }
  const std::string& device() const { return device_; }
  std::int64_t seed() const { return entry_.seed(options_); }
  /// Unlike in C++, evaluation is on unless the config turns it off.
  const TrainOptions& train_options() const { return imitation_run_ ? *imitation_run_ : train_; }

  /// A line for each option that `"defaults": "auto"` filled in, with the reason.
  const std::vector<std::string>& choices() const { return choices_; }

  /// With every default filled in, and no `defaults` key. Parsing it gives the same config.
  std::string to_json() const;

  const BatchFactory& environment_factory() const;
  /// For the config's own environment.
  Agent make_agent() const;
  /// For a game that may have several learners: an agent for each, by name. All have the config's
  /// options, and each its own seed. Any other environment gets one agent with an empty name.
  std::map<std::string, Agent> make_agents() const;
  /// For any other. A config that is only used so needs no `env` and no `steps`.
  Agent make_agent(const EnvironmentSpec& spec) const;

 private:
  struct Table;
  friend detail::SamplerSpec detail::sampler_spec(const Config& config,
                                                  const EnvironmentSpec& spec);
  friend Config detail::parse_config(std::string_view json,
                                     const std::vector<std::string>& overrides,
                                     const Registry& registry, const detail::SpaceLookup& spaces);
  Config() = default;
  const detail::AlgorithmEntry::Builder& builder() const;
  Agent build(const EnvironmentSpec& spec, const std::any& options) const;

  std::string algorithm_;
  std::string env_;
  std::string from_;
  std::optional<FineTuning> fine_tuning_;
  /// Null if the config has no such key.
  std::shared_ptr<const detail::ImitationChoice> imitation_;
  std::optional<TrainOptions> imitation_run_;
  detail::ImitatorMaker imitator_ = nullptr;
  std::optional<EnvironmentSpec> spaces_;
  std::string spaces_json_ = "{}";
  std::string backend_;
  std::string device_ = "cpu";
  Precision precision_ = Precision::float32;
  TrainOptions train_{.evaluation = EvaluationSchedule()};
  std::any options_;
  detail::AlgorithmEntry entry_;
  BatchFactory factory_;
  std::vector<std::string> choices_;
};

}  // namespace tandem
