#include "tandem/command/command.hpp"

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>

#include "command/jobs/jobs.hpp"
#include "command/progress.hpp"
#include "command/run_folder.hpp"
#include "config/own_keys.hpp"
#include "config/setting.hpp"
#include "core/attempt.hpp"
#include "platform/paths.hpp"
#include "platform/system.hpp"

namespace tandem {
namespace detail {
namespace {

constexpr int other_failure = 1;
constexpr int bad_input = 2;
constexpr int after_signal = 128;  // As a shell reports one.

using Job = void (*)(const Arguments&, const Registry&);

class CommandLine {
 public:
  CommandLine(const std::filesystem::path& invoked_as, const CommandLog& log)
      : arguments_{.log = log} {
    std::error_code ignored;
    const std::filesystem::path nearby =
        invoked_as.lexically_relative(std::filesystem::current_path(ignored));
    const bool within = nearby.has_parent_path() && *nearby.begin() != "..";
    arguments_.program = for_shell(within ? nearby : invoked_as);
    app_.name(arguments_.program);
    app_.set_version_flag("--version", "tandem " TANDEM_VERSION);
    app_.allow_windows_style_options(false);  // Or /runs/one would be a flag there.
    app_.require_subcommand(0, 1);
    app_.footer(text("Try: ", arguments_.program, " train ppo-cartpole"));

    CLI::App& train = add_job("train", "Train an agent and save its policy", train_job);
    add_train_flags(train);

    add_imitate_flags(
        add_job("imitate", "Learn a policy from demonstrations or a teacher", imitate_job));
    add_record_flags(add_job("record", "Write a policy's episodes as demonstrations", record_job));
    add_eval_flags(add_job("eval", "Score a policy, and perhaps save an animation", eval_job));
    add_match_flags(add_job("match", "Play two players against each other in a game", match_job));
    add_act_flags(
        add_job("act", "Read a JSON observation a line and write an action a line", act_job));
    add_export_flags(
        add_job("export", "Write a policy in a form that runs without Tandem", export_job));
    add_import_flags(add_job("import", "Make a policy of weights from PyTorch", import_job));
    add_report_flags(add_job("report", "Draw runs on one HTML page", report_job));
    add_config_flags(
        add_job("config", "Check a config and print it with every default filled in", config_job))
        ->required();
    CLI::App& bench =
        add_job("bench", "Time the standard workloads against this core's peak", bench_job);
    bench
        .add_option("workloads", arguments_.workloads, "Some of the bench- presets (default: all)")
        ->type_name("PRESET");
    add_count(bench, "--repeats", arguments_.repeats,
              "Runs of each, of which the best counts (default: 3)");
    add_machine_flags(bench);
    add_json_flag(bench);
    add_job("list", "List the presets and the parts that a config may name", list_job);
  }

  /// Null when there is nothing more to do, as after --help.
  Job parse(int argc, const char* const* argv) {
    if (argc > 1 && argv[1][0] != '-' && !jobs_.contains(argv[1]))
      refuse(unknown_name("command", argv[1], keys_of(jobs_)));
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return nullptr;
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      if (std::string_view(error.what()) == "config excludes --resume")
        refuse(error.what(), ", which reads the run's own config; change that with --set");
      if (!chosen.empty()) refuse_flags_of_other_job(*chosen.front());
      refuse(error.what(), "; see '", arguments_.program, " ",
             chosen.empty() ? "" : chosen.front()->get_name() + " ", "--help'");
    }
    if (app_.get_subcommands().empty())
      refuse("give a command: ", keys_of(jobs_), "; see '", arguments_.program, " --help'");
    arguments_.log.set_level(log_level_);
    refuse_repeats(arguments_.overrides);

    // A flag is a setting of the same name, and has the last word.
    for (const auto& [key, value] : flags_) {
      if (value) arguments_.overrides.push_back(text(key, "=", *value));
    }
    if (!arguments_.from.empty())
      arguments_.overrides.push_back(text(
          from_flag, "=", dump_json(text(std::filesystem::absolute(path_of(arguments_.from))))));
    return jobs_.at(app_.get_subcommands().front()->get_name());
  }

  const Arguments& arguments() const { return arguments_; }

 private:
  /// `train` and `imitate` share most of their flags, so the rest are easily given to the wrong
  /// one.
  void refuse_flags_of_other_job(const CLI::App& job) const {
    if (job.get_name() != "train" && job.get_name() != "imitate") return;
    const CLI::App& other = *app_.get_subcommand(job.get_name() == "train" ? "imitate" : "train");
    for (const std::string& word : job.remaining()) {
      const std::string flag = word.substr(0, word.find('='));
      if (flag.starts_with("--") && other.get_option_no_throw(flag) != nullptr)
        refuse(flag, " is for '", arguments_.program, " ", other.get_name(), "'",
               flag == "--resume" ? ", which also goes on with a paused cloning" : "");
    }
  }

  CLI::App& add_job(const std::string& name, const std::string& help, Job job) {
    jobs_[name] = job;
    CLI::App& added = *app_.add_subcommand(name, help);
    added
        .add_option("--log-level", log_level_, "The least severe messages to show (default: info)")
        ->type_name("debug|info|warning|error|off");
    return added;
  }

  void add_setting(CLI::App& job, const std::string& key, const char* type, const char* help) {
    job.add_option_function<std::string>(
           "--" + key, [this, key](const std::string& value) { flags_[key] = value; }, help)
        ->type_name(type);
  }

  void add_machine_flags(CLI::App& job) {
    add_setting(job, "backend", "dense|torch", "Where the networks run");
    add_setting(job, "device", "cpu|cuda[:N]", "The torch backend's device");
    add_setting(job, "threads", "N", "The most threads to use (default: 1)");
  }

  /// Read as a config's would be, and not as the parser reads it, for which 010 is 8.
  template <class Number>
  static CLI::Option* add_count(CLI::App& job, const std::string& flag, Number& count,
                                const char* help) {
    const auto read = [flag, &count](const std::string& value) {
      const Json document = Json::object({{flag, value}});
      JsonReader(document).add(flag, count, {});
    };
    return job.add_option_function<std::string>(flag, read, help)->type_name("N");
  }

  /// Each value is taken whole, because the parser would split a list such as [64,64] at its
  /// commas.
  static CLI::Option* add_repeated(CLI::App& job, const char* flag,
                                   std::vector<std::string>& values, const char* help) {
    const auto keep = [&values](const std::string& value) { values.push_back(value); };
    return job.add_option_function<std::string>(flag, keep, help)->trigger_on_parse();
  }

  void add_run_flags(CLI::App& job) {
    job.add_option("--out", arguments_.out, "The run's folder (default: a new one under runs/)")
        ->type_name("DIR");

    job.add_option("--from", arguments_.from, "Start with the weights of a saved policy")
        ->type_name("RUN|POLICY");
    add_count(job, "--stop-after", arguments_.stop_after, "Pause at this step, to be resumed");

    add_count(job, "--seeds", arguments_.seeds,
              "Train that many seeds from --seed on, side by side as --threads allows");
  }

  void add_imitate_flags(CLI::App& job) {
    add_config_flags(job)->required();
    job.get_option("--steps")->description(
        "With --data the most minibatches, and with --teacher environment steps (default: 200000)");
    job.add_option("--data", arguments_.data,
                   "Demonstrations as JSON Lines, or a folder of such files")
        ->type_name("FILE");
    job.add_option("--teacher", arguments_.teacher, "A policy that labels the student's own states")
        ->type_name("RUN|POLICY");
    add_run_flags(job);
    add_json_flag(job);
  }

  void add_record_flags(CLI::App& job) {
    add_policy_source(job);
    add_episode_flags(job);
    add_output(job, "The new file of demonstrations")->required();
  }

  void add_train_flags(CLI::App& job) {
    CLI::Option* config = add_config_flags(job);
    add_run_flags(job);
    CLI::Option* sweep = add_repeated(job, "--sweep", arguments_.sweep,
                                      "Search that range of an option; may be repeated")
                             ->type_name("KEY=LOW..HIGH|KEY=[A,B]");
    add_count(job, "--trials", arguments_.trials, "The configs that a sweep tries (default: 18)")
        ->needs(sweep);
    job.add_flag("--distributed", arguments_.distributed,
                 "Train on all the ranks that mpiexec has started")
        ->excludes("--seeds");
    job.add_option("--resume", arguments_.resume,
                   "Go on from a run's checkpoint, in place of a config")
        ->type_name("DIR")
        ->excludes(config)
        ->excludes("--out")
        ->excludes("--from")
        ->excludes("--seeds")
        ->excludes(sweep)
        ->excludes("--seed");
    add_json_flag(job);
  }

  /// Returns the config's own.
  CLI::Option* add_config_flags(CLI::App& job) {
    CLI::Option* config = job.add_option("config", arguments_.source,
                                         "A preset (see the command 'list') or a JSON file")
                              ->type_name("PRESET|FILE");
    add_setting(job, "seed", "N", "Decides every random number (default: 0)");
    add_setting(job, "steps", "N", "Environment steps to train for");
    add_machine_flags(job);
    add_repeated(job, "--set", arguments_.overrides, "Overrides one option; may be repeated")
        ->type_name("a.b=VALUE");
    return config;
  }

  void add_policy_source(CLI::App& job) {
    job.add_option("policy", arguments_.source, "A run's folder, a policy file or a checkpoint")
        ->required()
        ->type_name("RUN|POLICY");
  }
  void add_temperature(CLI::App& job) {
    add_count(job, "--temperature", arguments_.evaluation.temperature,
              "0 is the deterministic action, and 1 samples as in training (default: 0)")
        ->type_name("T");
  }

  void add_episode_flags(CLI::App& job) {
    add_count(job, "--episodes", arguments_.evaluation.episodes, "Episodes to play (default: 200)");
    add_count(job, "--seed", arguments_.evaluation.seed,
              "Decides the starting states and any sampled actions (default: 0)");
    add_temperature(job);
    add_count(job, "--episode-limit", arguments_.evaluation.episode_limit,
              "The step at which an episode is cut off (default: 100000)");
    add_env_flag(job);
  }

  void add_eval_flags(CLI::App& job) {
    add_policy_source(job);
    add_episode_flags(job);
    add_count(job, "--max-bad-episodes", arguments_.evaluation.max_bad_episodes,
              "Episodes that may give a value which is not finite (default: 0)");
    job.add_option("--opponent", arguments_.opponent,
                   "In a game: who plays the other teams (default: as in the run's evaluations)")
        ->type_name("POLICY|SCRIPT|random");
    job.add_option_function<std::string>(
           "--animation", [this](const std::string& file) { arguments_.animation = file; },
           "Save the first episode as a GIF (default: episode.gif in the run's folder and report)")
        ->expected(0, 1)
        ->type_name("[FILE]");
    add_json_flag(job);
  }

  void add_env_flag(CLI::App& job) {
    job.add_option("--env", arguments_.env,
                   "A name, gym:ID or JSON (default: the one it was evaluated on in training)")
        ->type_name("ID");
  }

  void add_match_flags(CLI::App& job) {
    const char* player = "RUN|POLICY|SCRIPT|random";
    job.add_option("first", arguments_.source, "The player whose result is given")
        ->required()
        ->type_name(player);
    job.add_option("second", arguments_.opponent, "Its opponent")->required()->type_name(player);
    MatchOptions& match = arguments_.match;
    add_count(job, "--games", match.games, "Games to play, with sides alternating (default: 200)");
    add_count(job, "--seed", match.seed, "Decides every random number (default: 0)");
    add_temperature(job);
    add_count(job, "--opponent-temperature", arguments_.opponent_temperature,
              "The same for the second player")
        ->type_name("T");
    add_count(job, "--random-opening", match.random_opening,
              "The first steps, which are played at random (default: the game's own)");
    add_count(job, "--episode-limit", match.episode_limit,
              "The step at which a game is cut off (default: 100000)");
    add_env_flag(job);
    add_json_flag(job);
  }

  void add_act_flags(CLI::App& job) {
    add_policy_source(job);
    add_temperature(job);
    add_count(job, "--seed", arguments_.evaluation.seed,
              "Decides the sampled actions (default: 0)");
    job.add_flag("--details", arguments_.details, "Also write the probabilities and the value");
  }

  void add_export_flags(CLI::App& job) {
    add_policy_source(job);
    job.add_flag("--distribution", arguments_.distribution,
                 "Give the ONNX model outputs to sample from, and any value");
    job.add_option("--format", arguments_.format, "An ONNX model, or one C99 file")
        ->required()
        ->type_name("onnx|header");
    add_output(job, "The file to write")->required();
    job.add_option("--name", arguments_.name,
                   "Starts every name in a header (default: the file's name)")
        ->type_name("NAME");
  }

  void add_import_flags(CLI::App& job) {
    add_config_flags(job)->required();
    job.add_option("--weights", arguments_.weights,
                   "A safetensors file with the names of the config's policy")
        ->required()
        ->type_name("FILE");
    add_output(job, "The policy file to write")->required();
  }

  void add_report_flags(CLI::App& job) {
    job.add_option("runs", arguments_.runs, "Runs' folders, or folders of them")
        ->required()
        ->type_name("RUN");
    add_output(job, "Default: report.html, in the folder if only one is given");
  }

  CLI::Option* add_output(CLI::App& job, const char* help) {
    return job.add_option("--output", arguments_.out, help)->type_name("FILE");
  }

  void add_json_flag(CLI::App& job) {
    job.add_flag("--json", arguments_.json, "Print the result as one JSON object");
  }

  CLI::App app_{"Tandem trains and runs deep reinforcement-learning policies."};
  std::map<std::string, Job> jobs_;
  std::map<std::string, std::optional<std::string>> flags_;
  std::string log_level_ = "info";
  Arguments arguments_;
};

std::filesystem::path sibling_path(const std::string& part, const std::string& invoked_as) {
  const std::filesystem::path self = executable_path(invoked_as);
  return self.parent_path() / path_of(text(self.stem(), "-", part, self.extension()));
}

int hand_to_sibling(const NeedsSibling& need, int argc, const char* const* argv) {
  const std::filesystem::path sibling = sibling_path(need.part, argv[0]);
  if (std::error_code ignored; !std::filesystem::exists(sibling, ignored))
    refuse(need.reason, ", but ", sibling, " does not exist. Build it with './dev build', or ",
           need.alternative);
  return hand_over(sibling, {argv + 1, argv + argc});
}

int run(int argc, const char* const* argv, const Registry& registry, const CommandLog& log) {
  CommandLine line(path_of(argc > 0 ? argv[0] : "tandem"), log);
  const Job job = line.parse(argc, argv);
  try {
    if (job != nullptr) job(line.arguments(), registry);
    return 0;
  } catch (const NeedsSibling& need) {
    return hand_to_sibling(need, argc, argv);
  } catch (const Interrupted& stop) {
    return after_signal + stop.signal;
  }
}

}  // namespace

bool has_sibling(const std::string& part) {
  std::error_code ignored;
  return std::filesystem::exists(sibling_path(part, ""), ignored);
}

void print(std::string_view line) {
  if (!(std::cout << line << '\n' << std::flush)) throw Error("cannot write to standard output");
}

}  // namespace detail

int run_command(int argc, const char* const* argv, const Registry& registry) {
  const std::shared_ptr<void> streams = detail::plain_standard_streams();
  const detail::CommandLog log;
  const auto fail = [&](int status) {
    log.error(detail::current_message());
    return status;
  };
  try {
    return detail::run(argc, argv, registry, log);
  } catch (const InputError&) {
    return fail(detail::bad_input);
  } catch (...) {
    return fail(detail::other_failure);
  }
}

}  // namespace tandem
