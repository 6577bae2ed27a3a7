// Prints docs/options.md from the options' field tables.

#include <iostream>

#include "config/environment_choice.hpp"
#include "config/imitation_choice.hpp"
#include "io/json.hpp"
#include "tandem/config/config.hpp"
#include "tandem/config/detail/stock_list.hpp"

namespace {

using namespace tandem;
using detail::Json;

constexpr std::string_view introduction = R"(# Options

<!-- ./dev docs writes this page from the field tables in the source. -->

A config's keys are the C++ members' names. The tables have the members' order, which designated initialisers have to
keep. A config has `algorithm`, [`defaults`](auto.md), [`env`](#env), [`from`](checkpoints.md#starting-from-a-policy), `backend`, `device` and [`precision`](networks.md#bfloat16), and beside them the options of [the run](#the-run)
and of its algorithm. [The command](command.md#configs) says how values are written. `null` is an empty `std::optional`.
)";

/// An object without the members that are unset.
Json pruned(const Json& value) {
  if (!value.is_object()) return value;
  Json kept = Json::object();
  for (const auto& item : value.items()) {
    const Json& member = item.value();
    if (!member.empty() && member != 0 && member != Json(false)) kept[item.key()] = pruned(member);
  }
  return kept;
}

std::string brief(Range range) {
  if (range.includes_low && range.includes_high) return detail::text(range.low, " to ", range.high);
  return detail::describe(range);
}

/// `defaults` stands in where the table had to be made from other values.
void print_table(const detail::JsonWriter& written, const Json& defaults = Json::object()) {
  std::cout << "\n| Key | Default | Range | Does |\n|---|---|---|---|\n";
  for (const auto& option : written.options()) {
    if (option.path.find_first_of(".[") != std::string::npos) continue;
    const Json& all = written.document();
    const Json value = defaults.value(option.path, all.is_object() ? all[option.path] : all);
    const std::string shown =
        value == Json("") ? "" : detail::text("`", detail::dump_json(pruned(value)), "`");
    std::cout << "| `" << option.path << "` | " << shown << " | " << brief(option.range) << " | "
              << option.help << " |\n";
  }
}

template <class Options>
void print_section(std::string_view title, std::string_view about, Options options,
                   const Json& defaults = Json::object()) {
  std::cout << "\n## " << title << "\n\n" << about << '\n';
  detail::JsonWriter writer;
  writer.visit(options);
  print_table(writer, defaults);
}

/// These tables list only the members that are set, so each is given a value here.
void print_environment() {
  const ProcessOptions process{.timeout = 1,
                               .startup_timeout = 1,
                               .channels = Channels::last,
                               .exclusive = ProcessOptions::Exclusive::process,
                               .setup = "module:function",
                               .wrappers = {{"module:Class"}},
                               .drop = {"field"},
                               .mask = ProcessOptions::MaskSource::info,
                               .info = {{"name", ProcessOptions::Reduction::sum}},
                               .reseed = false,
                               .teams = {{"name", {"agent"}}},
                               .api = ProcessOptions::Api::aec};
  Json defaults{{"reseed", true}};
  for (const char* key : {"command", "timeout", "startup_timeout", "channels", "exclusive", "setup",
                          "wrappers", "drop", "mask", "info", "teams", "api", "curriculum"})
    defaults[key] = nullptr;
  print_section(
      "env",
      "A name alone, or an object. From `timeout` on, the keys are for [another "
      "process](bridges.md), and from `setup` on for Gymnasium or PettingZoo. Each entry of "
      "`curriculum` is [a rule](simulators.md#curricula-and-randomisation).",
      detail::EnvironmentChoice{
          .command = {{"program"}}, .process = process, .curriculum = {{"name", {.choices = {1}}}}},
      defaults);
}

/// No one choice has all three members.
struct ListedChoice {
  static void fields(Fields& table) {
    PlayerChoice{.fixed = "random", .temperature = 1}.fields(table);
    PlayerChoice{.learner = "name"}.fields(table);
  }
};

void print_algorithms() {
  const Registry stock;
  for (const auto& [name, entry] : detail::entries_of(stock).algorithms) {
    std::cout << "\n## " << name << "\n\nSee [its page](algorithms/" << name << ".md).\n";
    std::any options = entry.defaults;
    entry.resolve(options);
    detail::JsonWriter writer;
    entry.fields(options, writer);
    print_table(writer);
  }
}

}  // namespace

int main() {
  std::cout << introduction;
  print_section("The run",
                "`TrainOptions`. Its [further members](training.md#trainoptions) are for C++ "
                "alone, where `evaluation` starts unset.",
                TrainOptions{.steps = 1},
                {{"steps", ""}, {"evaluation", Json::object()}, {"checkpoint", Json::object()}});
  print_section("evaluation", "`EvaluationSchedule`.", EvaluationSchedule());
  print_section("checkpoint", "`CheckpointOptions`, which in C++ starts with a `path`.",
                CheckpointOptions());
  print_section("metrics", "`MetricsOptions`, which in C++ starts with a `folder`.",
                MetricsOptions());
  print_section("players",
                "Each entry is a `PlayerChoice`, or just its `fixed`. So is `evaluation.opponent`. "
                "See [Games](games.md#who-plays-whom).",
                ListedChoice(), {{"fixed", ""}, {"learner", ""}, {"temperature", 0}});
  print_section("self_play", "`SelfPlayOptions`. See [Games](games.md#self-play).",
                SelfPlayOptions());
  print_environment();
  print_algorithms();
  print_section(
      "network",
      "`NetworkOptions`, also for `critic_network`. What is unset takes the algorithm's value.",
      NetworkOptions());
  print_section("embedder", "`Embedder`, also for each of `embedders`.", Embedder());
  print_section("layers", "Each is a `Layer`, or just its size.", Layer{.size = 1}, {{"size", ""}});
  print_section("pool", "`Pooling`, or just its kernel.", Pooling());
  print_section("entities", "`Entities`, or just its pool.", Entities());
  print_section("recurrent", "`Recurrence`.", Recurrence());
  print_section("distribution", "`DistributionOptions`.", DistributionOptions());
  print_section("replay", "`ReplayOptions`.", ReplayOptions{.demonstrations = "file"},
                {{"demonstrations", ""}});
  print_section("imitation",
                "`ImitationOptions`, and for a config the last two. See [Imitation](imitation.md).",
                detail::ImitationChoice());
  print_section("fine_tuning",
                "`FineTuning`. See [Imitation](imitation.md#3-go-on-by-reinforcement).",
                FineTuning());
  print_section("prioritized", "`Prioritization`.", Prioritization());
  print_section("noise", "`NoiseOptions`.", NoiseOptions());
  print_section("sgd", "The optimizer `Sgd`.", Sgd());
  print_section("rmsprop", "The optimizer `RmsProp`.", RmsProp());
  print_section("adam", "The optimizer `Adam`.", Adam());
  print_section("adamw", "The optimizer `AdamW`.", AdamW());
  print_section("huber", "The loss `Huber`.", Huber());
}
