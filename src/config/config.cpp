#include "tandem/config/config.hpp"

#include <filesystem>

#include "config/environment_choice.hpp"
#include "config/foreign_names.hpp"
#include "config/setting.hpp"
#include "io/embedded.hpp"
#include "io/files.hpp"
#include "io/loose_json.hpp"
#include "run/train_options.hpp"
#include "tandem/nn/detail/device.hpp"

namespace tandem {
namespace {

using detail::Json;
using detail::refuse;
using detail::text;

std::map<std::string, std::string_view> preset_texts() {
  std::map<std::string, std::string_view> texts;
  for (const auto& [path, contents] : detail::embedded_files()) {
    if (path.starts_with("presets/")) texts[std::filesystem::path(path).stem().string()] = contents;
  }
  return texts;
}

class ConfigReader final : public detail::JsonReader {
 public:
  ConfigReader(const Json& document, detail::KeyLines lines, const detail::RegistryEntries& entries,
               const Config& config)
      : JsonReader(document, std::move(lines)),
        document_(document),
        entries_(entries),
        config_(config) {}

  /// Read afresh, because `env` comes before `steps` and may have schedules.
  std::optional<std::int64_t> run_steps() const override {
    std::int64_t steps = 0;
    JsonReader(document_).add("steps", steps, {});
    return steps > 0 ? std::optional(steps) : std::nullopt;
  }
  std::any part(std::string_view kind, std::string_view name) const override {
    return detail::find_named(entries_.parts.at(std::string(kind)), kind, std::string(name));
  }

 private:
  /// Where else a key is valid: in another place, for other algorithms, or in other libraries.
  std::string advise(std::string_view key) const override {
    std::vector<std::string> owners;
    std::string elsewhere;
    std::vector<std::string> own{"algorithm", "env", "device"};
    for (const auto& [name, entry] : entries_.algorithms) {
      std::any options = entry.defaults;
      TrainOptions train{.steps = 1, .evaluation = EvaluationSchedule()};
      detail::JsonWriter writer;
      train.fields(writer);
      entry.fields(options, writer);
      for (const auto& option : writer.options()) {
        const bool nested = option.path.ends_with(text(".", key));
        if (name == config_.algorithm() && (option.path == key || (nested && elsewhere.empty())))
          elsewhere =
              text("Did you mean '", option.path, "'", nested ? "?" : ", at the top level?");
        if (option.path == key && path().empty()) owners.push_back(name);
        if (name == config_.algorithm()) own.push_back(option.path);
      }
    }
    if (elsewhere.empty()) elsewhere = detail::advise_foreign_name(key, config_.algorithm(), own);
    return owners.empty() ? elsewhere
                          : text("It belongs to ", owners, ", not to ", config_.algorithm());
  }

  const Json& document_;
  const detail::RegistryEntries& entries_;
  const Config& config_;
};

}  // namespace

/// The config's field table, which needs the registry to know the algorithm's part of it.
struct Config::Table {
  Config& config;
  const detail::RegistryEntries* entries = nullptr;

  void fields(Fields& table) const {
    table.add("algorithm", config.algorithm_, "A registered algorithm.");
    auto environment = detail::EnvironmentChoice::parse(config.env_);
    table.add("env", environment, "A registered environment, gym:ID, or a command.");
    if (detail::is_reading(table) || !config.from_.empty())
      table.add("from", config.from_, "A run or a policy whose weights the command starts from.");
    table.add("backend", config.backend_,
              "dense or torch. Unset: dense on the CPU, and torch elsewhere.");
    table.add("device", config.device_, "cpu, cuda or cuda:N.");
    table.add("precision", config.precision_,
              "float32, or bfloat16 for the factors of matrix products.");
    if (entries != nullptr) look_up(table, environment);
    if (detail::is_reading(table) || config.train_.steps > 0) config.train_.fields(table);
    config.entry_.fields(config.options_, table);
  }

  void look_up(Fields& table, detail::EnvironmentChoice& environment) const {
    config.algorithm_ = detail::spelling(config.algorithm_, detail::keys_of(entries->algorithms));
    config.device_ = detail::lower_case(config.device_);
    if (config.algorithm_.empty()) {
      table.refuse(
          text("needs an 'algorithm'. Choose from: ", detail::keys_of(entries->algorithms)));
    }
    config.entry_ = detail::find_named(entries->algorithms, "algorithm", config.algorithm_);
    config.options_ = config.entry_.defaults;
    if (!environment.empty()) config.factory_ = environment.find(*entries);
    config.env_ = environment.written();
    if (config.device_ != "cpu") detail::cuda_index(config.device_);
    if (config.backend_.empty()) config.backend_ = config.device_ == "cpu" ? "dense" : "torch";
    // The torch backend is known by name even where it is not linked, so that the command can pass
    // it on.
    auto backends = entries->backends;
    backends.try_emplace("torch");
    config.backend_ = detail::spelling(config.backend_, detail::keys_of(backends));
    detail::find_named(backends, "backend", config.backend_);
  }
};

Config Config::parse(std::string_view json, const std::vector<std::string>& overrides,
                     const Registry& registry) {
  if (std::ssize(json) > detail::limits::config_bytes)
    refuse("the config is over the limit of ", detail::limits::config_bytes, " bytes");
  const detail::LooseJson source(detail::decode_text(json), "the config",
                                 detail::LooseJson::Extent::many_lines);
  Json document = source.parse();
  if (!document.is_object())
    refuse(
        R"(the config must be an object, such as {"algorithm": "ppo", "env": "CartPole-v1", "steps": 100000})");
  detail::KeyLines lines = source.lines(document);
  for (const std::string& setting : overrides) detail::Setting(setting).apply(document, lines);

  Config config;
  Table table{config, &detail::entries_of(registry)};
  ConfigReader(document, std::move(lines), detail::entries_of(registry), config).visit(table);
  config.entry_.resolve(config.options_);
  const auto environment = detail::EnvironmentChoice::parse(config.env_);
  const std::string kwargs = config.train_.evaluation.value_or(EvaluationSchedule()).kwargs;
  if (config.factory_) detail::checked_kwargs(config.factory_, kwargs, "evaluation.kwargs");
  config.train_.curriculum = environment.curriculum;
  config.train_.policies.environment = environment.for_evaluation(kwargs).written();
  if (const auto& own = detail::entries_of(registry).metrics; !own.empty()) {
    config.train_.on_metrics = [own](const MetricsEvent& event) {
      for (const auto& [name, read] : own) event.metrics.set(name, read());
    };
  }
  for (const auto& add_to : detail::entries_of(registry).callbacks) add_to(config.train_);
  // It is there for any config, and `train` would refuse it for this one.
  if (detail::evaluation_interval(config.train_) == 0) config.train_.on_evaluation = {};
  return config;
}

Config Config::load(const std::string& preset_or_file, const std::vector<std::string>& overrides,
                    const Registry& registry) {
  const auto texts = preset_texts();
  if (const auto found = texts.find(detail::lower_case(preset_or_file)); found != texts.end())
    return parse(found->second, overrides, registry);
  std::error_code ignored;
  const bool looks_like_path = preset_or_file.find_first_of("./\\") != std::string::npos;
  if (!looks_like_path && !std::filesystem::exists(preset_or_file, ignored)) {
    refuse(detail::unknown_name("preset", preset_or_file, presets()),
           "; or give the path of a JSON file");
  }
  return parse(detail::read_file(preset_or_file, detail::limits::config_bytes), overrides,
               registry);
}

std::vector<std::string> Config::presets() { return detail::keys_of(preset_texts()); }

std::string Config::to_json() const {
  Config copy = *this;
  Table table{copy};
  detail::JsonWriter writer;
  writer.visit(table);
  return detail::dump_json(writer.document(), 2);
}

const BatchFactory& Config::environment_factory() const {
  if (!factory_) refuse(R"(the config needs an 'env', such as "CartPole-v1")");
  return factory_;
}

Agent Config::make_agent() const {
  return make_agent(detail::make_batch(environment_factory(), 1)->spec());
}

Agent Config::make_agent(const EnvironmentSpec& spec) const {
  return builder().agent(spec, options_, {device_, precision_});
}

detail::SamplerSpec detail::sampler_spec(const Config& config, const EnvironmentSpec& spec) {
  return config.builder().sampler(spec, config.options_, {config.device_, config.precision_});
}

const detail::AlgorithmEntry::Builder& Config::builder() const {
  const auto found = entry_.builders.find(backend_);
  if (found == entry_.builders.end()) {
    refuse("the algorithm '", algorithm_, "' is not registered on the backend '", backend_,
           "', only on: ", detail::keys_of(entry_.builders),
           ". For a stock one, link tandem::torch and call add_backend<Torch>(registry)");
  }
  return found->second;
}

}  // namespace tandem
