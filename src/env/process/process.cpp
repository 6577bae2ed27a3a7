#include "tandem/env/process.hpp"

#include "env/kwargs.hpp"
#include "env/process/process_batch.hpp"
#include "io/embedded.hpp"
#include "platform/system.hpp"

namespace tandem {
namespace detail {
namespace {

/// The members that only the Gymnasium adapter reads. It and a config get those that are set.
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
  }

  Json json() const {
    JsonWriter writer;
    writer.visit(*this);
    return writer.document();
  }
};

/// Runs the adapter's modules, which come as arguments: a name and then a source, for each.
constexpr const char* python_loader = R"(
import sys, types
modules = list(zip(sys.argv[1:-1:2], sys.argv[2::2]))
del sys.argv[1:-1]
for name, source in modules:
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name + ".py", "exec"), vars(module))
module.main()
)";

std::vector<std::string> gym_command(const std::string& id) {
  const std::string chosen = environment_variable("TANDEM_PYTHON");
  std::vector<std::string> command{chosen.empty() ? "python3" : chosen, "-c", python_loader};
  for (const char* name : {"tandem_pipe", "tandem_spaces", "tandem_masks", "tandem_gym"}) {
    command.emplace_back(name);
    command.emplace_back(embedded_files().at(text("src/env/python/", name, ".py")));
  }
  command.push_back(id);
  return command;
}

BatchFactory program_factory(PipeProgram program) {
  BatchMaker maker{.check = [](std::string_view kwargs, auto) { return std::string(kwargs); },
                   .kwargs = program.options.kwargs,
                   .single = program.options.exclusive == ProcessOptions::Exclusive::machine};
  maker.make = [program = std::move(program)](const BatchRequest& request) {
    return process_batch(program, request);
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
  detail::PipeProgram program{.name = "the environment gym:" + id,
                              .options = detail::validated(options)};
  program.greeting["gymnasium"] = detail::GymOptions{program.options}.json();
  program.start = [id] {
    try {
      return detail::ChildProcess::start(detail::gym_command(id));
    } catch (const detail::StartError& error) {
      detail::refuse(error.what(), "; set TANDEM_PYTHON to a Python that has Gymnasium");
    }
  };
  return detail::program_factory(std::move(program));
}

}  // namespace tandem
