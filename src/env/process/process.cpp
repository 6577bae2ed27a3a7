#include "tandem/env/process.hpp"

#include "env/kwargs.hpp"
#include "env/process/process_batch.hpp"
#include "io/embedded.hpp"
#include "platform/system.hpp"

namespace tandem {
namespace detail {
namespace {

/// The members that only the Python adapters read. They and a config get those that are set.
struct GymOptions {
  ProcessOptions& options;

  void fields(Fields& table) const {
    const auto add = [&](std::string_view name, auto& value, bool given, std::string_view help) {
      if (given || is_reading(table)) table.add(name, value, help);
    };
    add("setup", options.setup, !options.setup.empty(),
        "module:function, which is called before the environment is made.");
    add("wrappers", options.wrappers, !options.wrappers.empty(),
        "Each is module:Class, or a name with kwargs. The first is innermost.");
    add("drop", options.drop, !options.drop.empty(), "Observation fields to leave out.");
    add("mask", options.mask, options.mask.has_value(),
        "Where the action mask is: info, observation, method, auto or none.");
    add("info", options.info, !options.info.empty(), "Entries of info to report: sum or last.");
    add("reseed", options.reseed, !options.reseed,
        "Turn it off to seed only each copy's first reset, where seeding is slow.");
    add("teams", options.teams, !options.teams.empty(),
        "For PettingZoo: each team's agents, by name or as in adversary_*.");
    add("api", options.api, options.api.has_value(),
        "For PettingZoo: parallel or aec. Unset: parallel, where the game has it.");
  }

  Json json() const {
    JsonWriter writer;
    writer.visit(*this);
    return writer.document();
  }
};

/// Runs the adapter's modules. They are too long for Windows' command line, so they come first on
/// its input, and the arguments have a name and then a length for each.
constexpr const char* python_loader = R"(
import sys, types
sources = {}
for name, size in zip(sys.argv[1:-1:2], sys.argv[2::2]):
    sources[name] = b""
    while left := int(size) - len(sources[name]):
        sources[name] += sys.stdin.buffer.raw.read(left) or sys.exit()
del sys.argv[1:-1]
for name, source in sources.items():
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name + ".py", "exec"), vars(module))
module.main()
)";

/// The adapter is the last of the `modules`, and gets `id` as its argument.
PipeProgram python_program(std::string_view prefix, const std::string& id,
                           const std::vector<std::string>& modules, const ProcessOptions& options) {
  PipeProgram program{.name = text("the environment ", prefix, id), .options = validated(options)};
  program.greeting["gymnasium"] = GymOptions{program.options}.json();
  std::vector<std::string> arguments{"-c", python_loader};
  for (const std::string& name : modules) {
    const std::string_view source = embedded_files().at(text("src/env/python/", name, ".py"));
    arguments.insert(arguments.end(), {name, text(source.size())});
    program.preamble += source;
  }
  arguments.push_back(id);
  program.start = [arguments] {
    const std::string chosen = environment_variable("TANDEM_PYTHON");
    std::vector<std::string> command{chosen.empty() ? usual_python : chosen};
    command.insert(command.end(), arguments.begin(), arguments.end());
    try {
      return ChildProcess::start(command);
    } catch (const StartError& error) {
      refuse(error.what(), "; set TANDEM_PYTHON to a Python that has Gymnasium");
    }
  };
  return program;
}

std::vector<std::string> gym_modules() {
  return {"tandem_pipe", "tandem_spaces", "tandem_masks", "tandem_gym"};
}

BatchFactory program_factory(PipeProgram program, decltype(&process_batch) make = process_batch) {
  BatchMaker maker{.check = [](std::string_view kwargs, auto) { return std::string(kwargs); },
                   .kwargs = program.options.kwargs,
                   .single = program.options.exclusive == ProcessOptions::Exclusive::machine,
                   .game = make == process_games};
  maker.make = [program = std::move(program), make](const BatchRequest& request) {
    return make(program, request);
  };
  return factory_of(std::move(maker));
}

}  // namespace
}  // namespace detail

void ProcessOptions::Wrapper::fields(Fields& table) {
  table.add("name", name, "module:Class.");
  if (detail::is_reading(table) || detail::has_kwargs(kwargs))
    detail::add_kwargs(table, kwargs, "Its keyword arguments.");
  if (name.find(':') == std::string::npos)
    table.refuse("needs a name of the form module:Class, such as gymnasium.wrappers:TimeLimit");
}

void ProcessOptions::fields(Fields& table) {
  constexpr Range a_timeout{.low = 0, .high = 1e9, .includes_high = true};
  const bool reading = detail::is_reading(table);
  detail::add_kwargs(table, kwargs, "The environment's parameters.");
  if (reading || timeout)
    table.add("timeout", timeout,
              "The seconds that it may take over one answer. Unset: any number.", a_timeout);
  if (reading || startup_timeout)
    table.add("startup_timeout", startup_timeout, "The same for its start. Unset: timeout.",
              a_timeout);
  if (reading || channels)
    table.add("channels", channels, "first or last: the axis of its images' channels.");
  if (reading || exclusive)
    table.add("exclusive", exclusive,
              "process or machine, for a simulator that allows only one copy in each.");
  detail::GymOptions{*this}.fields(table);
  if (!setup.empty() && setup.find(':') == std::string::npos)
    table.refuse("needs a 'setup' of the form module:function, such as minatar.gym:register_envs");
}

BatchFactory process_environment(std::vector<std::string> command, const ProcessOptions& options) {
  if (command.empty() || command.front().empty())
    detail::refuse("the environment's command needs a program");
  detail::PipeProgram program{.name = "the environment " + command.front(),
                              .options = detail::validated(options)};
  if (const detail::Json unused = detail::GymOptions{program.options}.json(); !unused.empty())
    detail::refuse("env.", unused.begin().key(),
                   " is for gym:ID; a command says such things in its own replies");
  program.start = [command = std::move(command)] { return detail::ChildProcess::start(command); };
  return detail::program_factory(std::move(program));
}

BatchFactory gym_environment(const std::string& id, const ProcessOptions& options) {
  if (id.empty()) detail::refuse("a Gymnasium environment needs its id, as in gym:Hopper-v5");
  if (!options.teams.empty() || options.api)
    detail::refuse("env.", options.api ? "api" : "teams", " is for pettingzoo:MODULE");
  return detail::program_factory(
      detail::python_program("gym:", id, detail::gym_modules(), options));
}

BatchFactory pettingzoo_environment(const std::string& name, const ProcessOptions& options) {
  if (name.empty())
    detail::refuse("a PettingZoo game needs its module, as in pettingzoo:mpe2.simple_spread_v4");
  if (!options.info.empty() || options.exclusive)
    detail::refuse("env.", options.exclusive ? "exclusive" : "info",
                   " does not work with a PettingZoo game");
  std::vector<std::string> modules = detail::gym_modules();
  modules.emplace_back("tandem_zoo");
  return detail::program_factory(detail::python_program("pettingzoo:", name, modules, options),
                                 detail::process_games);
}

}  // namespace tandem
