#include "fuzz/readers.hpp"

#include <atomic>
#include <fstream>
#include <sstream>

#include "config/environment_choice.hpp"
#include "env/process/process_batch.hpp"
#include "io/files.hpp"
#include "memory/demonstration_reader.hpp"
#include "metrics/curves.hpp"
#include "metrics/metrics_csv.hpp"
#include "policy/json_samples.hpp"
#include "tandem/nn/detail/plan.hpp"
#include "tandem/tandem.hpp"

namespace tandem::test {
namespace {

namespace fs = std::filesystem;

const fs::path stored = fs::path(TANDEM_ROOT) / "tests/compatibility/v1/runs";
constexpr std::array algorithms{"dqn", "ddpg", "td3", "sac", "es", "ppo", "impala"};

template <class Work>
bool accepted(const Work& work) {
  try {
    work();
    return true;
  } catch (const InputError&) {
    return false;
  } catch (const DivergenceError&) {
    return false;
  }
}

const Registry& stock() {
  static const Registry registry;
  return registry;
}

/// A tensor file in a form that survives mutation: its header, a zero byte, then its data.
std::string opened(const std::string& file) {
  std::uint64_t size = 0;
  std::memcpy(&size, file.data(), sizeof(size));
  return file.substr(sizeof(size), size) + '\0' + file.substr(sizeof(size) + size);
}

/// The reverse, with a checksum that fits, or nothing behind it would ever be reached.
std::string sealed(std::string input) {
  if (const std::uint64_t size = input.find('\0');
      input.starts_with('{') && size != std::string::npos)
    input.erase(size, 1).insert(0, reinterpret_cast<const char*>(&size), sizeof(size));
  const std::string_view marker = R"("checksum":")";
  const std::size_t found = input.find(marker);
  if (found == std::string::npos || found + marker.size() + 16 > input.size()) return input;
  char* digits = &input[found + marker.size()];
  std::fill_n(digits, 16, '0');
  std::uint64_t hash = 14695981039346656037U;
  for (const char byte : input) hash = (hash ^ static_cast<unsigned char>(byte)) * 1099511628211U;
  for (int i = 15; i >= 0; --i, hash /= 16) digits[i] = "0123456789abcdef"[hash % 16];
  return input;
}

std::string stored_file(const char* algorithm, const char* name) {
  return detail::read_file(stored / algorithm / name, 1 << 20);
}

/// Settings follow the config, each after a byte 1.
void read_config(const std::string& input) {
  std::vector<std::string> parts;
  std::istringstream stream(input + '\1');
  for (std::string part; std::getline(stream, part, '\1');) parts.push_back(part);
  const Config config = Config::parse(parts.front(), {parts.begin() + 1, parts.end()}, stock());
  const std::string printed = config.to_json();
  if (!accepted([&] { Config::parse(printed, {}, stock()); }) &&
      printed.size() < detail::limits::config_bytes)
    throw std::logic_error("a printed config does not read back: " + printed);
  // A made-up command must never be run.
  if (detail::EnvironmentChoice::parse(config.env()).external()) return;
  if (config.spaces() || detail::makes_games(config.environment_factory())) return;
  const detail::Plan plan(
      detail::sampler_spec(config, config.environment_factory()(1)->spec()).policy.network_spec());
}

std::vector<std::string> config_examples() {
  std::vector<std::string> all{
      "\xEF\xBB\xBF{\"Algorithm\": \"PPO\", /* a */ \"env\": \"Dispatch-v0\",\r\n\"steps\": "
      "\"1e5\",} # b\1gamma=.9\1network.embedders.zone={\"layers\": [3,],}"};
  for (const std::string& preset : Config::presets())
    all.push_back(Config::load(preset, {"backend=dense"}, stock()).to_json());
  all.emplace_back(
      R"({"algorithm": "es", "env": {"command": ["none"], "kwargs": {"g": [10.000, -inf, NaN, 18446744073709551616]}, "timeout": 1}})");
  all.emplace_back("\xFF\xFE");
  for (const char letter : std::string_view(R"({"algorithm": "es", "env": "Catch-v0"})"))
    all.back() += {letter, '\0'};
  return all;
}

void read_policy(const std::string& input) {
  Policy policy = Policy::from_bytes(detail::bytes_of(sealed(input)));
  if (policy.spec().observation.size() > 1000) return;
  policy.act(std::vector<float>(policy.spec().observation.size()),
             std::vector<float>(policy.spec().mask_size(), 1));
}

std::vector<std::string> policy_examples() {
  std::vector<std::string> all{stored_file("ppo", "policy.safetensors")};
  for (const char* algorithm : algorithms)
    all.push_back(opened(stored_file(algorithm, "policy.safetensors")));
  const detail::PolicySpec recurrent{
      .environment = {Dict({{"a", Image({1, 2, 2})}, {"b", Box({2})}, {"c", Box({1})}}), Box({1})},
      .decodings = {detail::Decoding::gaussian},
      .network = {.hidden = {2},
                  .embedders = {{"a", {.layers = {{2}}}}},
                  .recurrent = Recurrence{Cell::gru, 2}},
      .history = 2,
      .critic_only = {"c"}};
  const auto bytes =
      detail::make_policy(recurrent, detail::Plan(recurrent.network_spec()).initial_weights(1), {},
                          {})
          .to_bytes();
  all.push_back(opened({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  return all;
}

/// The first byte picks the algorithm. What is accepted has to serve for some more steps.
void read_checkpoint(const std::string& input, const fs::path& path) {
  static const auto configs = [] {
    std::vector<Config> all;
    all.reserve(algorithms.size());
    for (const char* algorithm : algorithms)
      all.push_back(Config::parse(stored_file(algorithm, "config.json"), {}, stock()));
    return all;
  }();
  const Config& config = configs[static_cast<unsigned char>(input[0]) % configs.size()];
  fs::remove(path);  // Some file systems flush a file that is truncated.
  std::ofstream(path, std::ios::binary) << sealed(input.substr(input.empty() ? 0 : 1));
  Agent agent = config.make_agent();
  TrainOptions options = config.train_options();
  std::atomic<bool> enough = false;
  int steps = 0;
  options.resume = path;
  options.interrupt = &enough;
  // A file may rightly owe any amount of learning.
  options.on_start = [&](const Progress&) {
    agent.update({.minibatches = 8});
    enough = agent.update_due();
  };
  options.on_step = [&](const StepEvent&) { enough = ++steps >= 24; };
  train(agent, config.environment_factory(), options);
}

std::vector<std::string> checkpoint_examples() {
  std::vector<std::string> all;
  all.reserve(algorithms.size());
  for (const char* algorithm : algorithms)
    all.push_back(static_cast<char>(all.size()) +
                  opened(stored_file(algorithm, "checkpoint.safetensors")));
  return all;
}

/// The first byte picks a policy with named and masked lines, or a plain one.
void read_lines(const std::string& input) {
  static const std::array policies{Policy::load(stored / "ppo/policy.safetensors"),
                                   Policy::load(stored / "dqn/policy.safetensors")};
  const Policy& policy = policies.at(input[0] & 1);
  std::stringbuf lines(input.substr(input.empty() ? 0 : 1));
  detail::answer_lines(policy, lines,
                       [](std::string_view answer) { detail::parse_json(answer, "the answer"); });
}

std::vector<std::string> line_examples() {
  std::string wide = "1\xFE\xFF";
  for (const char letter : std::string_view("[1, 2, 3, 4]\r\n")) wide += {'\0', letter};
  return {
      R"(0{"observation": {"Fragile": true, "zone": 1, "weight": ["0.5"]}, "mask": {"bay": [1, 0, 0, 1,]}})",
      "1\xEF\xBB\xBF[0, 1e-1, \"2\", -3] // one\r\nNull\n\n[1, 2, 3, 4]", wide};
}

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

/// The first byte picks named and masked spaces, or plain ones.
void read_demonstrations(const std::string& input) {
  static const std::array<EnvironmentSpec, 2> specs{
      {{Dict({{"a", Image({1, 1, 2})}, {"b", Discrete(3)}, {"hidden", Box({1})}}),
        Dict({{"move", Discrete(2)}, {"force", Box({1}, -1, 1)}}), true},
       {Box({2}), Discrete(3)}}};
  std::stringbuf lines(input.substr(input.empty() ? 0 : 1));
  detail::Demonstrations all;
  detail::DemonstrationReader(specs.at(input[0] & 1), {"hidden"}).add(lines, "it", all);
  std::int64_t steps = 0;
  for (const detail::StoredEpisode& episode : all.episodes) {
    require(!episode[0].action.empty(), "an episode starts with a step");
    for (Index time = 0; time < episode.size(); ++time) {
      require(std::isfinite(episode[time].reward), "a reward is finite");
      steps += episode[time].action.empty() ? 0 : 1;
    }
  }
  require(steps == all.steps, "every step is stored once");
}

std::vector<std::string> demonstration_examples() {
  return {
      R"(0{"observation": {"a": [[[0, 255]]], "b": 2}, "action": {"move": 1, "force": [0.5]}, "mask": {"move": [0, 1]}, "terminated": true})",
      "1\xEF\xBB\xBF"
      R"({"observation": [1, 2], "action": 0, "reward": -1, "next_observation": [3, 4]})"
      "\r\n\n"
      R"({"observation": [3, 4], "action": 2, "truncated": true, "next_observation": [5, 6]})"
      "\n{\"obser"};
}

detail::RunCurves curves_of(const std::string& table, const fs::path& path) {
  constexpr std::size_t points = 2;
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << table;
  detail::RunCurves run = detail::read_curves(path, points);
  for (const auto& [name, curve] : run.by_name) {
    require(curve.size() <= 2 * points, "a curve is thinned out");
    require(std::ranges::is_sorted(curve, {}, &detail::CurvePoint::step), "a curve goes forward");
    for (const auto& [step, value, low, high] : curve)
      require(std::isfinite(value) && low <= high, "a point is finite, and has a band");
  }
  return run;
}

/// What is accepted is charted as the seeds of a report are, and then continued as by a resumed
/// run.
void read_metrics(const std::string& input, const fs::path& path) {
  const detail::RunCurves run = curves_of(input, path);
  std::vector<const detail::Curve*> seeds;
  seeds.reserve(run.by_name.size());
  for (const auto& [name, curve] : run.by_name) seeds.push_back(&curve);
  for (const auto& point : seeds.empty() ? detail::Curve() : detail::median_curve(seeds))
    require(std::isfinite(point.value) && point.low <= point.high, "a median has its quartiles");

  const std::int64_t step = run.last_step / 2;
  Metrics row;
  row.set("new, \"name\"", 7);
  {
    detail::CsvWriter writer(path);
    writer.rewind(step);
    writer.write(step + 1, row);
  }
  detail::RunCurves continued;
  require(accepted([&] { continued = detail::read_curves(path, 2); }) &&
              continued.last_step == step + 1 && continued.by_name.contains("new, \"name\""),
          "a continued table reads back");
}

std::vector<std::string> metrics_examples() {
  return {"step,reward,loss\n0,1,\n10,-2.5,1e-09\n20,,inf\n30,3,nan\n40,4,4\n50,5,5\n60,6,6\n70,7",
          "\xEF\xBB\xBFstep,\"'=1\",\"x,\"\"y\"\"\r\nz\"\r\n5,1.7e308,-1.7e308\r\n\r\n"
          "9007199254740993,-1.7e308\r\n9223372036854775807,1,1.7e308\r\n"};
}

constexpr std::string_view pipe_mark("\0TDM", 4);

/// Writes `output` whatever it is asked, in pieces of one size. A piece ends at a mark, so that no
/// reply comes before its request; but pieces of the greatest size run on.
class ScriptedProgram final : public detail::ChildProcess {
 public:
  static constexpr std::size_t greatest_piece = 256;

  ScriptedProgram(std::string_view output, std::size_t piece) : output_(output), piece_(piece) {}

  std::size_t converse(std::span<const std::byte>& unsent, std::span<char> room,
                       Clock::time_point /*deadline*/) override {
    unsent = {};
    std::string_view piece = output_.substr(0, std::min(piece_, room.size()));
    if (const std::size_t mark = piece.find(pipe_mark);
        mark != std::string_view::npos && piece_ < greatest_piece)
      piece = piece.substr(0, mark + pipe_mark.size());
    const std::size_t count = piece.copy(room.data(), piece.size());
    output_.remove_prefix(count);
    return count;
  }
  std::optional<std::string> end(Clock::duration /*grace*/) override { return "exited"; }
  void pass_on(std::string_view /*printed*/) override {}

 private:
  std::string_view output_;
  std::size_t piece_;
};

std::string framed(std::string_view payload) {
  const std::string mark(pipe_mark);
  const std::array<std::uint32_t, 2> head{0, static_cast<std::uint32_t>(payload.size())};
  return mark + std::string(reinterpret_cast<const char*>(head.data()), sizeof(head)) +
         std::string(payload) + mark;
}

/// The first byte picks how the output is split. The rest is the output; but spaces at its start,
/// up to a byte 1, are given their frame, so that their length may change.
void read_pipe(const std::string& input) {
  std::string output = input.substr(input.empty() ? 0 : 1);
  if (const std::size_t end = output.find('\1');
      output.starts_with('{') && end != std::string::npos)
    output = framed(output.substr(0, end)) + output.substr(end + 1);
  const std::size_t piece = 1 + static_cast<unsigned char>(input[0]);
  try {
    const auto start = [&] { return std::make_unique<ScriptedProgram>(output, piece); };
    const auto batch = detail::process_batch({.name = "it", .start = start}, {.size = 2});
    const EnvironmentSpec spec = batch->spec();
    if (spec.observation.size() + spec.action.size() + spec.mask_size() > 10'000) return;
    detail::StepStorage storage(spec, 2);
    const StepBuffers out = storage.buffers();
    const detail::RowLayout layout(spec);
    std::vector<float> frame(layout.frame_width());
    for (const Index copy : {0, 1}) batch->reset(copy, 0, out);
    batch->step(Matrix(2, spec.action.size()), out);
    for (const Index copy : {0, 1})
      layout.pack(out.observations.row(copy), out.masks.row(copy), detail::RowLayout::State::live,
                  frame);
    std::array<EpisodeInfo, 2> reported;
    batch->report_info(reported);
  } catch (const Error& error) {
    throw InputError(error.what());  // A program that breaks off is refused with a plain Error.
  }
}

std::vector<std::string> pipe_examples() {
  const auto replies = [](std::size_t width) {
    const auto ones = [](std::size_t count) {
      const std::vector<float> values(count, 1);
      return framed({reinterpret_cast<const char*>(values.data()), count * sizeof(float)});
    };
    return ones(width) + "printed\n" + ones(width) + ones(2 * (width + 3));
  };
  return {
      "\2starting\n" +
          framed(
              R"({"observation": {"type": "box", "shape": [2], "low": [0, "-inf"], "high": Infinity},
"action": {"type": "discrete", "count": 2, "start": -1}})") +
          replies(2),
      R"(z{"observation": {"type": "dict", "fields": {"a": {"type": "image", "shape": [1, 2]},
"b": {"type": "dict", "fields": {"c": {"type": "multi_binary", "shape": [1]}}}}}, "masked": true,
"action": {"type": "multi_discrete", "counts": [2, 2], "starts": [0, 5]}})"
      "\1" +
          replies(7)};
}

}  // namespace

std::map<std::string, Reader> readers(const fs::path& scratch) {
  const auto reader = [](auto read, auto examples) {
    return Reader{[read](const std::string& input) { return accepted([&] { read(input); }); },
                  examples};
  };
  return {{"config", reader(read_config, config_examples)},
          {"policy", reader(read_policy, policy_examples)},
          {"checkpoint",
           reader([scratch](
                      const std::string& input) { read_checkpoint(input, scratch / "checkpoint"); },
                  checkpoint_examples)},
          {"lines", reader(read_lines, line_examples)},
          {"demonstrations", reader(read_demonstrations, demonstration_examples)},
          {"metrics",
           reader([scratch](const std::string& input) { read_metrics(input, scratch / "table"); },
                  metrics_examples)},
          {"pipe", reader(read_pipe, pipe_examples)}};
}

}  // namespace tandem::test
