#pragma once

#include <optional>
#include <vector>

#include "agent/agent_core.hpp"
#include "platform/paths.hpp"
#include "rollout/frozen_policy.hpp"
#include "tandem/rollout/teacher.hpp"

namespace tandem::detail {

/// An imitator as a `Stepper` sees it in DAgger. The student acts, and the teacher labels each
/// state. The teacher's own actions are played at first, and then ever less often.
class TaughtAgent {
 public:
  /// The teacher plays no action after `guided_steps`.
  TaughtAgent(AgentCore& student, const Teacher& teacher, std::int64_t guided_steps)
      : student_(student),
        spec_(student.spec().policy.environment),
        function_(teacher.function),
        guided_steps_(guided_steps) {
    if ((teacher.policy ? 1 : 0) + (function_ ? 1 : 0) + (teacher.path.empty() ? 0 : 1) != 1)
      refuse("a teacher needs exactly one of a policy, a function and a path");
    if (function_) return;
    policy_.emplace(teacher.policy ? *teacher.policy : load_policy_or_run(path_of(teacher.path)));
    require_same(policy_->policy().training_spec(), spec_, "the teacher");
    hash_ = policy_->hash();
  }

  void act(std::span<const ActRequest> requests, MatrixView actions) {
    student_.act(requests, actions);
    ask_teacher(requests);
    const auto steps = static_cast<std::uint64_t>(student_.steps());
    Random random(derive_seed(student_.spec().seed, SeedUse::noise, steps));
    for (Index row = 0; row < actions.rows(); ++row) {
      try {
        student_.label(requests[row].stream, labels_.row(row));
      } catch (const InputError& error) {
        throw Error(text("the teacher's ", error.what()));
      }
      if (random.uniform() * static_cast<double>(guided_steps_) > static_cast<double>(steps))
        copy_row(labels_.row(row), actions.row(row).data());
    }
  }
  void observe(std::span<const StepReport> reports) { student_.observe(reports); }
  void end(StreamId stream) { student_.end(stream); }

  void persist(Archive& archive) {
    std::uint64_t saved = hash_;
    archive.add("teacher_weights", saved);
    if (saved != hash_)
      student_.log().write(LogLevel::warning, "the teacher is not the one that the run had before");
    archive.list("teacher", memories_,
                 [&](std::vector<float>& memory) { archive.sequence("memory", memory); });
  }

 private:
  void ask_teacher(std::span<const ActRequest> requests) {
    const Index count = std::ssize(requests);
    observations_.resize(count, spec_.observation.size());
    masks_.resize(count, spec_.mask_size());
    labels_.resize(count, spec_.action.size());
    memories_.resize(count);
    questions_.clear();
    for (Index row = 0; row < count; ++row) {
      requests[row].observation.copy_to(observations_.row(row));
      requests[row].mask.copy_to(masks_.row(row));
      if (!requests[row].as_reported) memories_[row].clear();  // An episode starts.
      questions_.push_back(
          {observations_.row(row), masks_.row(row), labels_.row(row), &memories_[row], 0});
      if (!function_) continue;
      Action action(spec_.action);
      function_(Sample(spec_.observation, observations_.row(row)), masks_.row(row), action);
      if (action.space() != spec_.action) throw Error("the teacher's action has another space");
      copy_row(action, labels_.row(row).data());
    }
    if (policy_) policy_->act(questions_, 0);
  }

  AgentCore& student_;
  const EnvironmentSpec& spec_;
  decltype(Teacher::function) function_;
  std::optional<FrozenPolicy> policy_;
  std::uint64_t hash_ = 0;
  std::int64_t guided_steps_;
  std::vector<std::vector<float>> memories_;  // By environment.
  Matrix observations_;
  Matrix masks_;
  Matrix labels_;
  std::vector<FrozenPolicy::Request> questions_;
};

}  // namespace tandem::detail
