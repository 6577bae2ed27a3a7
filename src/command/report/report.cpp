// Gathers what a report shows. The files in page/ draw it, and take every string as text.

#include "command/report/report.hpp"

#include <charconv>
#include <fstream>
#include <set>

#include "command/jobs/jobs.hpp"
#include "command/progress.hpp"
#include "command/run_folder.hpp"
#include "command/sweep_plan.hpp"
#include "core/attempt.hpp"
#include "io/embedded.hpp"
#include "io/loose_json.hpp"
#include "metrics/curves.hpp"
#include "metrics/metrics_csv.hpp"
#include "platform/paths.hpp"
#include "run/recorder.hpp"
#include "tandem/math/detail/statistics.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

// These keep a page under 2 MB, besides its animations.
constexpr std::size_t points_in_page = 28'000;
constexpr std::size_t most_episodes = 8;
constexpr std::uintmax_t most_animation_bytes = 16U << 20U;

constexpr const char* score_metric = "eval/final_reward";

/// Runs whose configs differ only in the seed.
struct SeedGroup {
  Json config;
  std::vector<fs::path> folders{};
  std::vector<std::string> seeds{};
};

void find_runs(const fs::path& folder, int depth, std::vector<fs::path>& found) {
  std::error_code ignored;
  // A seed that has not started counts too, or the others would be summarised without it.
  const bool is_seed =
      text(folder.filename()).starts_with(seed_prefix) && fs::exists(folder / config_file, ignored);
  if (fs::exists(folder / metrics_file, ignored) || (is_seed && seed_folders(folder).empty())) {
    found.push_back(folder);
  } else if (depth > 0) {
    for (const fs::path& inner : folders_in(folder)) find_runs(inner, depth - 1, found);
  }
}

/// The folder of a seed's trial, or of the winner's fresh seeds. Empty outside a sweep.
fs::path sweep_part(const fs::path& run) {
  std::error_code ignored;
  const fs::path part = run.parent_path();
  const std::string name = text(part.filename());
  const bool named_so = text(run.filename()).starts_with(seed_prefix) &&
                        (name == SweepPlan::best_name || name.starts_with(SweepPlan::trial_prefix));
  return named_so && fs::exists(part.parent_path() / sweep_file, ignored) ? part : fs::path();
}

std::vector<SeedGroup> group_runs(const std::vector<fs::path>& sources) {
  std::vector<fs::path> folders;
  std::error_code ignored;
  for (const fs::path& source : sources) {
    const std::size_t before = folders.size();
    find_runs(source, 2, folders);
    if (folders.size() == before)
      refuse("cannot report on ", source, ": ",
             fs::is_directory(source, ignored) ? text("it holds no run with a ", metrics_file)
                                               : "there is no such folder");
  }
  std::vector<SeedGroup> groups;
  std::set<fs::path> seen;
  for (const fs::path& given : folders) {
    const fs::path folder = fs::canonical(given);
    if (!seen.insert(folder).second) continue;
    Json config = Json::object();
    if (const fs::path path = given / config_file; fs::exists(path, ignored))
      config = LooseJson(decode_text(read_file(path, limits::config_bytes)), text(path),
                         LooseJson::Extent::many_lines)
                   .parse();
    if (!config.is_object()) refuse(given / config_file, " is not a config");
    const std::string seed = config.contains("seed") ? dump_json(config["seed"]) : "";
    config.erase("seed");
    // Runs with one seed are no sample. They differ in something that a config does not say.
    auto group = std::ranges::find_if(groups, [&](const SeedGroup& other) {
      return other.config == config && sweep_part(other.folders.front()) == sweep_part(folder) &&
             std::ranges::count(other.seeds, seed) == 0;
    });
    if (group == groups.end()) group = groups.insert(group, {config});
    group->folders.push_back(folder);
    group->seeds.push_back(seed);
  }
  return groups;
}

/// To five digits, and no longer than that in JSON.
Json rounded(double value) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value,
                                  std::chars_format::scientific, 4)
                        .ptr;
  read_real(digits.data(), end, value);
  return std::abs(value) < 1e9 && value == std::floor(value) ? Json(std::llround(value))
                                                             : Json(value);
}

void list_options(const Json& value, const std::string& path, Json& out) {
  if (!value.is_object() || (value.empty() && !path.empty())) {
    out.push_back(
        Json::array({path, value.is_string() ? value.get<std::string>() : dump_json(value)}));
    return;
  }
  for (const auto& item : value.items())
    list_options(item.value(), text(path, path.empty() ? "" : ".", item.key()), out);
}

Json as_rows(const Curve& curve) {
  Json rows = Json::array();
  for (const CurvePoint& point : curve) {
    Json& row = rows.emplace_back(Json::array({std::llround(point.step), rounded(point.value)}));
    if (point.low < point.high) row.insert(row.end(), {rounded(point.low), rounded(point.high)});
  }
  return rows;
}

/// One episode of the saved policy: for each step the observation, the action and the return so
/// far. Null unless the task is a bundled one, so a report never runs the user's own code.
Json play_episode(const fs::path& folder, const Registry& registry) {
  try {
    Policy policy = open_policy(text(folder / policy_file), registry);
    const Registry stock;
    const auto task = entries_of(stock).environments.find(policy.environment());
    if (task == entries_of(stock).environments.end()) return nullptr;
    const auto batch = make_batch(task->second, 1);
    StepStorage storage(batch->spec(), 1);
    const StepBuffers out = storage.buffers();
    const auto numbers = [](std::span<const float> values) {
      Json list = Json::array();
      for (const float value : values) list.push_back(rounded(value));
      return list;
    };
    Json frames = Json::array();
    double total = 0;
    for (batch->reset(0, 0, out); out.terminated[0] == 0 && out.truncated[0] == 0;
         total += out.rewards[0]) {
      const Action action = policy.act(out.observations.row(0), out.masks.row(0));
      frames.push_back({numbers(out.observations.row(0)), numbers(action), rounded(total)});
      batch->step(as_row(action), out);
    }
    frames.push_back({numbers(out.observations.row(0)), Json::array(), rounded(total)});
    return {{"task", task->first}, {"run", text(folder.filename())}, {"frames", frames}};
  } catch (const NeedsSibling& need) {
    if (has_sibling(need.part)) throw;
    return nullptr;
  } catch (const Error&) {
    return nullptr;  // It has no policy yet, or one that this program cannot run.
  }
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8U | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      out += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63U] : '=';
  }
  return out;
}

/// The run's animation. Null if it has none.
Json animation_of(const fs::path& folder) {
  std::error_code missing;
  if (fs::file_size(folder / animation_file, missing) > most_animation_bytes || missing)
    return nullptr;
  const std::string bytes = read_file(folder / animation_file, most_animation_bytes);
  return {{"run", text(folder.filename())}, {"gif", base64(bytes)}};
}

/// The first different warnings of a run's log.
Json warnings_of(const fs::path& folder) {
  constexpr std::size_t most = 20;
  constexpr std::size_t longest = 600;
  constexpr std::string_view label = " [warning] ";
  Json warnings = Json::array();
  std::ifstream log(folder / log_file);
  for (std::string line; warnings.size() < most && std::getline(log, line);) {
    const std::size_t at = line.find(label);
    if (at == std::string::npos || at + 1 != line.find('[')) continue;
    const Json message = line.substr(at + label.size(), longest);
    if (std::ranges::find(warnings, message) == warnings.end()) warnings.push_back(message);
  }
  return warnings;
}

std::string label_of(const SeedGroup& group) {
  const fs::path& first = group.folders.front();
  const bool of_seeds = text(first.filename()).starts_with(seed_prefix);
  const bool together = first.parent_path() == group.folders.back().parent_path();
  if (of_seeds && group.folders.size() == 1)
    return text(first.parent_path().filename() / first.filename());
  if (of_seeds && together) return text(first.parent_path().filename());
  return text(first.filename(),
              group.folders.size() > 1 ? text(" and ", group.folders.size() - 1, " more") : "");
}

/// The settings and the stages' scores, if the group is one of a sweep's trials. Otherwise null.
Json trial_of(const SeedGroup& group) {
  const fs::path folder = sweep_part(group.folders.front());
  if (folder.empty()) return nullptr;
  const SweepPlan plan = SweepPlan::load(folder.parent_path());
  for (std::size_t i = 0; i < plan.trials.size(); ++i) {
    if (SweepPlan::name_of(i) != folder.filename()) continue;
    Json stages = Json::array();
    for (const std::optional<double>& score : plan.trials[i].scores) {
      if (stages.size() == SweepPlan::stages) break;
      stages.push_back(Json::array({plan.steps_of(stages.size()), score ? Json(*score) : Json()}));
    }
    return {{"settings", plan.trials[i].settings}, {"stages", stages}};
  }
  return nullptr;
}

Json describe_group(const SeedGroup& group, std::size_t points) {
  Json made{{"label", label_of(group)},
            {"trial", trial_of(group)},
            {"options", Json::array()},
            {"runs", Json::array()},
            {"curves", Json::array()}};
  list_options(group.config, "", made["options"]);

  std::vector<RunCurves> runs;
  runs.reserve(group.folders.size());
  std::map<std::string, std::vector<const Curve*>> curves;
  std::vector<double> scores;
  for (std::size_t i = 0; i < group.folders.size(); ++i) {
    const RunCurves& run = runs.emplace_back(read_curves(group.folders[i] / metrics_file, points));
    Json& about =
        made["runs"].emplace_back(Json{{"seed", group.seeds[i]}, {"steps", run.last_step}});
    about["warnings"] = warnings_of(group.folders[i]);
    for (const auto& [name, curve] : run.by_name) {
      if (name == score_metric) {
        about["score"] = scores.emplace_back(curve.back().value);
      } else if (name.starts_with(final_info_prefix)) {
        about["info"][name.substr(final_info_prefix.size())] = rounded(curve.back().value);
      } else {
        curves[name].push_back(&curve);
      }
    }
  }
  for (const auto& [name, all] : curves)
    made["curves"].push_back(
        Json::array({name, as_rows(runs.size() == 1 ? *all.front() : median_curve(all))}));
  if (scores.size() == runs.size()) made["score"] = interquartile_mean(scores);
  if (scores.size() == runs.size() && runs.size() > 1)
    made["interval"] = interquartile_interval(scores);
  return made;
}

std::size_t metrics_of(const SeedGroup& group) {
  std::size_t most = 0;
  for (const fs::path& folder : group.folders) {
    if (std::error_code ignored; fs::exists(folder / metrics_file, ignored))
      most = std::max(most, CsvReader(folder / metrics_file).names().size());
  }
  return most;
}

/// With no '<', nothing in it can end the element that holds it.
std::string as_script_data(const Json& data) {
  std::string escaped;
  for (const char letter : dump_json(data))
    letter == '<' ? escaped += "\\u003c" : escaped += letter;
  return escaped;
}

}  // namespace

void write_report(const std::vector<fs::path>& sources, const fs::path& output,
                  const Registry& registry) {
  const std::vector<SeedGroup> groups = group_runs(sources);
  std::size_t charted = 1;
  for (const SeedGroup& group : groups) charted += metrics_of(group);
  const std::size_t points = std::clamp<std::size_t>(points_in_page / charted / 2, 1, 250);

  Json data = Json::array();
  std::size_t episodes = 0;
  for (const SeedGroup& group : groups) {
    Json episode;
    if (episodes < most_episodes) episode = animation_of(group.folders.front());
    if (episodes < most_episodes && episode.is_null())
      episode = play_episode(group.folders.front(), registry);
    episodes += episode.is_null() ? 0 : 1;
    data.emplace_back(describe_group(group, points))["episode"] = episode;
  }

  const auto files = embedded_files();
  std::string page(files.at("src/command/report/page/report.html"));
  const auto fill = [&](std::string_view slot, std::string_view contents) {
    page.replace(page.find(slot), slot.size(), contents);
  };
  for (const char* name : {"style.css", "charts.js", "scenes.js", "report.js"})
    fill(text("/*", name, "*/"), files.at(text("src/command/report/page/", name)));
  fill("/*data*/", as_script_data(data));
  replace_file(output, page);
}

void try_to_write_report(const fs::path& folder, const Registry& registry, const CommandLog& log) {
  try {
    write_report({folder}, folder / report_file, registry);
  } catch (...) {
    log.warning("there is no new report: " + current_message());
  }
}

void report_job(const Arguments& arguments, const Registry& registry) {
  std::vector<fs::path> sources(arguments.runs.size());
  std::ranges::transform(arguments.runs, sources.begin(), path_of);
  const fs::path usual =
      sources.size() == 1 ? sources.front() / report_file : fs::path(report_file);
  const fs::path output = arguments.out.empty() ? usual : path_of(arguments.out);
  require_expendable(output);
  write_report(sources, output, registry);
  arguments.log.info("Wrote " + text(output));
}

}  // namespace tandem::detail
