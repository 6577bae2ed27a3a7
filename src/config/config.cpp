#include "tandem/config/config.hpp"

#include <filesystem>

#include "config/automatic.hpp"
#include "config/config_source.hpp"
#include "config/environment_choice.hpp"
#include "config/foreign_names.hpp"
#include "config/game_agents.hpp"
#include "config/imitation_choice.hpp"
#include "config/own_keys.hpp"
#include "config/setting.hpp"
#include "env/kwargs.hpp"
#include "io/embedded.hpp"
#include "io/files.hpp"
#include "io/loose_json.hpp"
#include "io/run_file_names.hpp"
#include "io/spaces_json.hpp"
#include "platform/paths.hpp"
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
    if (path.starts_with("presets/")) texts[text(std::filesystem::path(path).stem())] = contents;
  }
  return texts;
}

class ConfigReader final : public detail::Withholding<detail::JsonReader> {
 public:
  ConfigReader(const Json& document, const detail::KeyLines& lines,
               const detail::RegistryEntries& entries, const Config& config)
      : Withholding(document, lines), document_(document), entries_(entries), config_(config) {
    std::string algorithm;
    JsonReader(document_, lines).add("algorithm", algorithm, {});
    const auto named =
        entries.algorithms.find(detail::spelling(algorithm, detail::keys_of(entries.algorithms)));
    if (named != entries.algorithms.end()) withheld = detail::own_keys_of(named->second);
  }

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
    if (path().empty() && (key == "curriculum" || key == "kwargs"))
      return text("Did you mean 'env.", key, "'?");
    std::vector<std::string> owners;
    std::string elsewhere;
    std::vector<std::string> own{"algorithm", "env", "device", "defaults"};
    for (const auto& [name, entry] : entries_.algorithms) {
      TrainOptions train{.steps = 1, .evaluation = EvaluationSchedule()};
      detail::JsonWriter writer;
      train.fields(writer);
      detail::visit_defaults(entry, writer);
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

/// Where the options that a config leaves unset come from.
enum class Defaults : std::uint8_t { fixed, automatic };
constexpr std::array<std::string_view, 2> names_of(Defaults /*defaults*/) {
  return {"fixed", "auto"};
}

void choose_automatically(detail::ConfigDraft& draft, ConfigReader& reader,
                          const detail::RegistryEntries& entries,
                          const detail::SpaceLookup& spaces) {
  const std::optional<std::int64_t> steps = draft.count("steps");
  if (!steps) refuse(R"("defaults": "auto" goes by the run's length, so the config needs 'steps')");
  if (spaces.given) return apply_automatic_rules(draft, detail::checked(*spaces.given), *steps);
  detail::EnvironmentChoice environment;
  reader.add("env", environment, {});
  if (environment.empty() && draft.has("spaces"))
    return apply_automatic_rules(draft, detail::read_spaces(draft.given("spaces")), *steps);
  if (environment.empty())
    refuse(R"("defaults": "auto" goes by the spaces, so the config needs an 'env'. In C++, )",
           "give the spaces to Config::automatic");
  if (environment.names_code() && !spaces.runs_code)
    refuse(R"("defaults": "auto" needs the spaces, but looking at a config does not run the code )",
           "that it names. To see the choices, train with --stop-after 0");
  const BatchFactory factory = environment.find(entries);
  if (!detail::makes_games(factory))
    return apply_automatic_rules(draft, detail::checked(detail::make_batch(factory, 1)->spec()),
                                 *steps);
  const GameSpec game = detail::make_games(factory, {})->game();
  TrainOptions options;
  detail::add_players(reader, options.players);
  apply_automatic_rules(draft, game, detail::learners_of(game, options).begin()->second, *steps);
}

/// So that a run which names a file can be resumed from any folder.
void make_absolute(std::string& path) {
  if (std::error_code ignored; std::filesystem::exists(detail::path_of(path), ignored))
    path = detail::text(std::filesystem::absolute(detail::path_of(path)));
}

void make_paths_absolute(Json& document) {
  const auto replay = detail::find_member(document, "replay");
  if (replay == document.cend() || !replay->is_object()) return;
  const auto file = detail::find_member(*replay, "demonstrations");
  if (file != replay->cend() && file->is_string())
    make_absolute(document[replay.key()][file.key()].get_ref<std::string&>());
}

void make_paths_absolute(TrainOptions& options) {
  const auto anchor = [](PlayerChoice& choice) {
    if (choice.fixed != detail::random_player) make_absolute(choice.fixed);
  };
  for (auto& [key, choice] : options.players) anchor(choice);
  if (options.evaluation && options.evaluation->opponent) anchor(*options.evaluation->opponent);
}

}  // namespace

/// The config's field table, which needs the registry to know the algorithm's part of it.
struct Config::Table {
  Config& config;
  /// The visitor's, which holds the algorithm's own keys until their turn comes.
  std::set<std::string>& withheld;
  const detail::RegistryEntries* entries = nullptr;

  void fields(Fields& table) const {
    table.add("algorithm", config.algorithm_, "A registered algorithm.");
    auto environment = detail::EnvironmentChoice::parse(config.env_);
    table.add("env", environment,
              "A registered environment, gym:ID, pettingzoo:MODULE, or a command.");
    if (detail::is_reading(table) || !config.from_.empty())
      table.add(withheld.contains("from") ? detail::from_flag : "from", config.from_,
                "A run or a policy whose weights the command starts from.");
    add_imitation(table);
    table.add("backend", config.backend_,
              "dense or torch. Unset: dense on the CPU, and torch elsewhere.");
    table.add("device", config.device_, "cpu, cuda or cuda:N.");
    table.add("precision", config.precision_,
              "float32, or bfloat16 for the factors of matrix products.");
    Defaults defaults = Defaults::fixed;  // By now `auto` has done its work.
    if (detail::is_reading(table)) table.add("defaults", defaults, {});
    if (entries != nullptr) look_up(table, environment);
    if (detail::is_reading(table) || config.train_.steps > 0) config.train_.fields(table);
    withheld.clear();
    config.entry_.fields(config.options_, table);
  }

  /// These are written only where they are set.
  void add_imitation(Fields& table) const {
    const bool reading = detail::is_reading(table);
    if (reading || config.spaces_)
      detail::add_kwargs(table, config.spaces_json_, "In place of env, to learn from a file alone.",
                         "spaces");
    if (reading || config.fine_tuning_)
      table.add("fine_tuning", config.fine_tuning_,
                "Protects the policy that the run starts from.");
    std::optional<detail::ImitationChoice> imitation;
    if (config.imitation_) imitation = *config.imitation_;
    if (reading || imitation) table.add("imitation", imitation, "The options of tandem imitate.");
    if (!reading || !imitation) return;
    for (std::string* path : {&imitation->options.data, &imitation->teacher}) make_absolute(*path);
    config.imitation_ = std::make_shared<const detail::ImitationChoice>(*imitation);
  }

  /// Once all of it has been read.
  void settle_imitation() const {
    if (detail::has_kwargs(config.spaces_json_)) {
      if (!config.env_.empty()) refuse("the config has both 'env' and 'spaces'; keep one");
      config.spaces_ = detail::read_spaces(detail::parse_json(config.spaces_json_, "spaces"));
      config.train_.evaluation.reset();
    }
    if (!config.imitation_ || !config.imitation_->active()) return;
    if (config.train_.steps == 0) config.train_.steps = config.imitation_->steps;
    config.imitation_run_ = config.imitation_->adapted(config.train_);
    const auto found = entries->imitators.find(config.backend_);
    if (found != entries->imitators.end()) config.imitator_ = found->second;
  }

  void look_up(Fields& table, detail::EnvironmentChoice& environment) const {
    config.algorithm_ = detail::spelling(config.algorithm_, detail::keys_of(entries->algorithms));
    config.device_ = detail::lower_case(config.device_);
    if (config.algorithm_.empty()) {
      table.refuse(text("needs an 'algorithm'. Choose from: ", detail::keys_of(entries->algorithms),
                        R"(; or set "defaults": "auto")"));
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

Config detail::parse_config(std::string_view json, const std::vector<std::string>& overrides,
                            const Registry& registry, const SpaceLookup& spaces) {
  if (std::ssize(json) > limits::config_bytes)
    refuse("the config is over the limit of ", limits::config_bytes, " bytes");
  const LooseJson source(decode_text(json), "the config", LooseJson::Extent::many_lines);
  Json document = source.parse();
  if (!document.is_object())
    refuse(
        R"(the config must be an object, such as {"algorithm": "ppo", "env": "CartPole-v1", "steps": 100000})");
  KeyLines lines = source.lines(document);
  const auto from = std::ranges::find_if(overrides, [](const std::string& setting) {
    return setting.starts_with(text(from_flag, "="));
  });
  for (auto setting = overrides.begin(); setting != overrides.end(); ++setting) {
    if (setting != from) Setting(*setting).apply(document, lines);
  }
  make_paths_absolute(document);

  Config config;
  Defaults defaults = Defaults::fixed;
  ConfigReader reader(document, lines, entries_of(registry), config);
  if (from != overrides.end())
    Setting(reader.withheld.contains("from") ? *from : from->substr(2)).apply(document, lines);
  reader.add("defaults", defaults, {});
  if (defaults == Defaults::automatic) {
    ConfigDraft draft(document, entries_of(registry));
    choose_automatically(draft, reader, entries_of(registry), spaces);
    config.choices_ = draft.take_choices();
  }
  ConfigReader whole(document, lines, entries_of(registry), config);
  Config::Table table{config, whole.withheld, &entries_of(registry)};
  whole.visit(table);
  config.entry_.resolve(config.options_);
  const auto environment = EnvironmentChoice::parse(config.env_);
  const std::string kwargs = config.train_.evaluation.value_or(EvaluationSchedule()).kwargs;
  if (config.factory_) checked_kwargs(config.factory_, kwargs, "evaluation.kwargs");
  config.train_.curriculum = environment.curriculum;
  make_paths_absolute(config.train_);
  config.train_.policies.environment = environment.for_evaluation(kwargs).written();
  if (const auto& own = entries_of(registry).metrics; !own.empty()) {
    config.train_.on_metrics = [own](const MetricsEvent& event) {
      for (const auto& [name, read] : own) event.metrics.set(name, read());
    };
  }
  for (const auto& add_to : entries_of(registry).callbacks) add_to(config.train_);
  // It is there for any config, and `train` would refuse it for this one.
  if (evaluation_interval(config.train_) == 0) config.train_.on_evaluation = {};
  table.settle_imitation();
  return config;
}

std::string detail::config_text(const std::string& preset_or_file) {
  const auto texts = preset_texts();
  if (const auto found = texts.find(lower_case(preset_or_file)); found != texts.end())
    return std::string(found->second);
  std::error_code ignored;
  const bool looks_like_path = preset_or_file.find_first_of("./\\") != std::string::npos;
  if (!looks_like_path && !std::filesystem::exists(path_of(preset_or_file), ignored)) {
    refuse(unknown_name("preset", preset_or_file, Config::presets()),
           "; or give the path of a JSON file");
  }
  if (std::filesystem::exists(path_of(preset_or_file) / config_file, ignored))
    refuse(preset_or_file, " is a run's folder; go on with it by --resume, or name its ",
           config_file);
  return read_file(path_of(preset_or_file), limits::config_bytes);
}

Config Config::parse(std::string_view json, const std::vector<std::string>& overrides,
                     const Registry& registry) {
  return detail::parse_config(json, overrides, registry, {});
}

Config Config::load(const std::string& preset_or_file, const std::vector<std::string>& overrides,
                    const Registry& registry) {
  return parse(detail::config_text(preset_or_file), overrides, registry);
}

Config Config::automatic(const EnvironmentSpec& spec, std::int64_t steps,
                         const std::vector<std::string>& overrides, const Registry& registry) {
  return detail::parse_config(text(R"({"defaults": "auto", "steps": )", steps, "}"), overrides,
                              registry, {.given = spec});
}

std::vector<std::string> Config::presets() { return detail::keys_of(preset_texts()); }

std::string Config::to_json() const {
  Config copy = *this;
  detail::Withholding<detail::JsonWriter> writer;
  writer.withheld = detail::own_keys_of(entry_);
  Table table{copy, writer.withheld};
  writer.visit(table);
  return detail::dump_json(writer.document(), 2);
}

const BatchFactory& Config::environment_factory() const {
  if (!factory_) refuse(R"(the config needs an 'env', such as "CartPole-v1")");
  return factory_;
}

Agent Config::make_agent() const {
  std::map<std::string, Agent> agents = make_agents();
  if (agents.size() > 1)
    refuse("the config's game has several learners, and this needs one agent: ",
           detail::keys_of(agents), ". In C++, call make_agents()");
  return std::move(agents.begin()->second);
}

std::map<std::string, Agent> Config::make_agents() const {
  std::map<std::string, Agent> agents;
  if (spaces_ || !detail::makes_games(environment_factory())) {
    agents.emplace("", make_agent(spaces_ ? *spaces_ : detail::make_batch(factory_, 1)->spec()));
    return agents;
  }
  const GameSpec game = detail::make_games(factory_, {})->game();
  const Json critic_only = detail::parse_json(to_json(), "the config").value("critic_only", Json());
  const bool with_state =
      game.state.size() > 0 && std::ranges::count(critic_only, Json(detail::state_field)) > 0;
  for (const auto& [name, player] : detail::learners_of(game, train_)) {
    std::any options = options_;
    if (!agents.empty()) {
      const Json own{{"seed", detail::derive_seed(seed(), agents.size()) >> 1U}};
      detail::JsonReader reader(own);
      entry_.fields(options, reader);
    }
    const EnvironmentSpec spaces =
        with_state ? game.spaces_with_state(player) : game.players[player].spaces;
    try {
      agents.emplace(name, build(spaces, options));
    } catch (const InputError& error) {
      refuse("for player '", game.players[player].name, "': ", error.what());
    }
  }
  return agents;
}

Agent Config::make_agent(const EnvironmentSpec& spec) const { return build(spec, options_); }

Agent Config::build(const EnvironmentSpec& spec, const std::any& options) const {
  const detail::BackendSettings settings{device_, precision_};
  if (!imitates()) return builder().agent(spec, options, settings);
  const detail::SamplerSpec student = builder().sampler(spec, options, settings);
  if (imitator_ == nullptr)
    refuse("imitation on the backend '", backend_, "' needs add_backend for it");
  return imitator_(student, imitation_->options, settings);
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
