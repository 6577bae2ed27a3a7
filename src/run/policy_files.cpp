#include "run/policy_files.hpp"

#include <charconv>
#include <map>

#include "io/files.hpp"
#include "platform/paths.hpp"
#include "run/train_options.hpp"

namespace tandem::detail {
namespace {

constexpr std::string_view step_prefix = "step-";

std::string kept_policy_name(std::int64_t steps) {
  return text(step_prefix, steps, ".safetensors");
}

}  // namespace

PolicyFiles::PolicyFiles(const Learners& learners, const TrainOptions& options)
    : learners_(learners),
      options_(options.policies),
      keep_(options.evaluation ? options.evaluation->keep : 0),
      evaluates_(evaluation_interval(options) > 0) {}

void PolicyFiles::remove_animation() const {
  std::error_code ignored;
  std::filesystem::remove(options_.folder / animation_file, ignored);
}

void PolicyFiles::save(const std::vector<Policy>& policies,
                       const std::filesystem::path& path) const {
  const std::filesystem::path folder = (options_.folder / path).parent_path();
  std::error_code ignored;  // The save names any failure.
  std::filesystem::create_directories(folder, ignored);
  for (Index i = 0; i < learners_.size(); ++i) {
    const auto whole = folder / path_of(text(learners_.file_prefix(i), path.filename()));
    remove_leftovers(whole);
    Policy policy = policies[i];
    policy.set_environment(options_.environment);
    policy.save(whole);
  }
}

void PolicyFiles::add(const std::vector<Policy>& policies, std::int64_t steps, bool best) const {
  if (!active()) return;
  if (best) {
    remove_animation();
    save(policies, policy_file);
  }
  save(policies, latest_policy_file);
  if (keep_ == 0) return;
  save(policies, std::filesystem::path(kept_policies_folder) / kept_policy_name(steps));
  for (Index i = 0; i < learners_.size(); ++i) prune(learners_.file_prefix(i), steps);
}

void PolicyFiles::close(const std::vector<Policy>& kept, const std::vector<Policy>& latest) const {
  if (!active()) return;
  if (!evaluates_) remove_animation();
  save(kept, policy_file);
  save(latest, latest_policy_file);
}

// A run that was resumed from an older checkpoint replaces its later policies as it reaches them.
void PolicyFiles::prune(const std::string& prefix, std::int64_t steps) const {
  std::error_code ignored;
  std::map<std::int64_t, std::filesystem::path> kept;
  for (const auto& entry :
       std::filesystem::directory_iterator(options_.folder / kept_policies_folder, ignored)) {
    std::string name = text(entry.path().filename());
    if (!name.starts_with(text(prefix, step_prefix))) continue;
    name.erase(0, prefix.size());
    std::int64_t step = 0;
    std::from_chars(name.data() + step_prefix.size(), name.data() + name.size(), step);
    if (name == kept_policy_name(step) && step <= steps) kept[step] = entry.path();
  }
  for (; std::ssize(kept) > keep_; kept.erase(kept.begin()))
    std::filesystem::remove(kept.begin()->second, ignored);
}

}  // namespace tandem::detail
