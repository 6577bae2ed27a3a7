#include "run/policy_files.hpp"

#include <charconv>
#include <map>

#include "io/files.hpp"
#include "run/train_options.hpp"

namespace tandem::detail {
namespace {

constexpr std::string_view step_prefix = "step-";

std::string kept_policy_name(std::int64_t steps) {
  return text(step_prefix, steps, ".safetensors");
}

}  // namespace

PolicyFiles::PolicyFiles(const TrainOptions& options)
    : options_(options.policies),
      keep_(options.evaluation ? options.evaluation->keep : 0),
      evaluates_(evaluation_interval(options) > 0) {}

void PolicyFiles::remove_animation() const {
  std::error_code ignored;
  std::filesystem::remove(options_.folder / animation_file, ignored);
}

void PolicyFiles::save(Policy policy, const std::filesystem::path& path) const {
  const std::filesystem::path whole = options_.folder / path;
  std::error_code ignored;  // The save names any failure.
  std::filesystem::create_directories(whole.parent_path(), ignored);
  remove_leftovers(whole);
  policy.set_environment(options_.environment);
  policy.save(whole);
}

void PolicyFiles::add(const Policy& policy, std::int64_t steps, bool best) const {
  if (!active()) return;
  if (best) {
    remove_animation();
    save(policy, policy_file);
  }
  save(policy, latest_policy_file);
  if (keep_ == 0) return;
  save(policy, std::filesystem::path(kept_policies_folder) / kept_policy_name(steps));
  prune(steps);
}

void PolicyFiles::close(const Policy& kept, const Policy& latest) const {
  if (!active()) return;
  if (!evaluates_) remove_animation();
  save(kept, policy_file);
  save(latest, latest_policy_file);
}

// A run that was resumed from an older checkpoint replaces its later policies as it reaches them.
void PolicyFiles::prune(std::int64_t steps) const {
  std::error_code ignored;
  std::map<std::int64_t, std::filesystem::path> kept;
  for (const auto& entry :
       std::filesystem::directory_iterator(options_.folder / kept_policies_folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with(step_prefix)) continue;
    std::int64_t step = 0;
    std::from_chars(name.data() + step_prefix.size(), name.data() + name.size(), step);
    if (name == kept_policy_name(step) && step <= steps) kept[step] = entry.path();
  }
  for (; std::ssize(kept) > keep_; kept.erase(kept.begin()))
    std::filesystem::remove(kept.begin()->second, ignored);
}

}  // namespace tandem::detail
