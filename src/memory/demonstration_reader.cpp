#include "memory/demonstration_reader.hpp"

#include <algorithm>
#include <bit>
#include <fstream>
#include <set>

#include "core/attempt.hpp"
#include "core/legal_action.hpp"
#include "io/loose_json.hpp"
#include "io/samples/sample_json.hpp"
#include "io/text_lines.hpp"

namespace tandem::detail {
namespace {

/// Adds the step on each line to the episodes.
class StepLines {
 public:
  StepLines(const RowLayout& layout, std::span<const std::string> optional, Demonstrations& all)
      : layout_(layout), optional_(optional), all_(all), frame_(layout.frame_width()) {}

  void add(const Json& line) {
    require_keys(line, "the step", keys_, std::span(keys_).subspan(2));
    const Space& actions = layout_.spec().action;
    const Json* mask = find(line, "mask");
    const std::vector<double> seen = observation(*find(line, "observation"), "the observation");
    // A log of transitions need not mark where an episode ends, or be in order.
    const auto as_float = [](double value) { return static_cast<float>(value); };
    if (next_ && !std::ranges::equal(*next_, seen, {}, as_float, as_float)) close();
    pack(seen, mask != nullptr ? read_mask(actions, *mask) : all_legal());
    const Action action(actions, read_sample(actions, *find(line, "action"), "the action"));
    require_legal_action(actions, action, layout_.mask(frame_));
    const auto reward = static_cast<float>(number(line, "reward"));
    if (!std::isfinite(reward)) refuse("the reward is ", reward, ", but must be finite as a float");
    const bool terminated = flag(line, "terminated");
    const bool truncated = flag(line, "truncated");

    if (!open_) all_.episodes.emplace_back(layout_);
    open_ = true;
    store({frame_, action, reward});
    ++all_.steps;
    has_rewards_ = has_rewards_ || find(line, "reward") != nullptr;
    all_.episodes.back().terminated = terminated;
    next_.reset();
    if (const Json* next = find(line, "next_observation"); !terminated && next != nullptr) {
      next_ = observation(*next, "the next_observation");
      pack(*next_, all_legal());
    }
    if (terminated || truncated) close();
  }

  void close() {
    if (!std::exchange(open_, false)) return;
    if (std::exchange(next_, {})) store({frame_});
    all_.episodes.back().shrink();
    all_.hash = derive_seed(all_.hash, all_.episodes.back().terminated ? 1 : 0);
  }

  bool has_rewards() const { return has_rewards_; }

 private:
  /// Null stands for a key that is left out, unless it is needed.
  const Json* find(const Json& line, std::string_view key) const {
    const auto found = find_member(line, key);
    const bool needed = key == keys_[0] || key == keys_[1];
    return found != line.end() && (needed || !found->is_null()) ? &*found : nullptr;
  }
  double number(const Json& line, const char* key) const {
    const Json* value = find(line, key);
    return value != nullptr ? read_sample(one_number_, *value, text("'", key, "'")).front() : 0;
  }
  bool flag(const Json& line, const char* key) const {
    const double value = number(line, key);
    if (value != 0 && value != 1) refuse("'", key, "' is ", value, ", but must be true or false");
    return value == 1;
  }

  std::vector<double> all_legal() const {
    return std::vector<double>(layout_.spec().mask_size(), 1);
  }
  std::vector<double> observation(const Json& given, const std::string& what) const {
    return read_sample(layout_.spec().observation, given, what, optional_);
  }
  void pack(const std::vector<double>& seen, const std::vector<double>& mask) {
    layout_.pack(seen, mask, RowLayout::State::live, frame_);
  }
  void store(const StoredEpisode::Step& step) {
    all_.episodes.back().add(step);
    for (const std::span<const float> part :
         {step.frame, step.action, std::span(&step.reward, 1)}) {
      for (const float word : part)
        all_.hash = scramble(all_.hash + std::bit_cast<std::uint32_t>(word) + 1);
    }
  }

  const std::vector<std::string> keys_{
      "observation", "action", "mask", "reward", "terminated", "truncated", "next_observation"};
  const Space one_number_ = Box({1});
  const RowLayout& layout_;
  std::span<const std::string> optional_;
  Demonstrations& all_;
  std::vector<float> frame_;
  /// The latest line's `next_observation`, which `frame_` then holds.
  std::optional<std::vector<double>> next_;
  bool open_ = false;
  bool has_rewards_ = false;
};

}  // namespace

DemonstrationReader::DemonstrationReader(const EnvironmentSpec& spec,
                                         std::vector<std::string> optional)
    : layout_(spec), optional_(std::move(optional)) {}

void DemonstrationReader::add(std::streambuf& source, const std::string& name,
                              Demonstrations& all) {
  constexpr std::int64_t bytes_a_value = 64;
  const EnvironmentSpec& spec = layout_.spec();
  const Index values = 2 * spec.observation.size() + spec.action.size() + spec.mask_size();
  TextLines lines(source, limits::config_bytes + bytes_a_value * values);
  StepLines steps(layout_, optional_, all);
  const std::int64_t steps_before = all.steps;
  for (std::int64_t number = 1;; ++number) {
    try {
      std::optional<std::string> line = lines.next();
      if (!line) break;
      // A power cut can leave zero bytes in place of what was still to be written.
      const bool begins_a_step = trimmed(*line).starts_with('{') || line->starts_with('\0');
      const Result<std::optional<Json>> parsed = attempt([&] {
        const LooseJson loose(std::move(*line), "it", LooseJson::Extent::one_line);
        return loose.blank() ? std::optional<Json>()
                             : std::optional<Json>(std::in_place,
                                                   loose.parse(limits::json_values + 4 * values));
      });
      if (!parsed && (lines.had_ending() || !begins_a_step || all.steps == 0))
        refuse(parsed.error());
      if (!parsed)
        all.notice = text(name, " was cut short in line ", number, ", which is left out");
      if (parsed && parsed->has_value()) steps.add(**parsed);
    } catch (const InputError& error) {
      refuse(name, ", line ", number, ": ", error.what());
    }
  }
  steps.close();
  if (all.steps > steps_before && !steps.has_rewards()) all.unrewarded = name;
}

Demonstrations DemonstrationReader::read(const std::filesystem::path& path) {
  std::error_code error;
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    if (lower_case(text(entry.path().extension())) == ".jsonl" && !entry.is_directory())
      files.insert(entry.path());
  }
  if (error) files.insert(path);
  Demonstrations all;
  for (const std::filesystem::path& file : files) {
    std::filebuf source;
    if (source.open(file, std::ios::in | std::ios::binary) == nullptr)
      refuse("cannot read the demonstrations ", file, ": ", std::generic_category().message(errno));
    add(source, text(file), all);
  }
  if (all.steps == 0)
    refuse(path, " holds no demonstrated step", files.empty() ? ": no .jsonl file" : "");
  return all;
}

}  // namespace tandem::detail
