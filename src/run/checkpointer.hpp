#pragma once

#include <chrono>

#include "agent/checkpoint.hpp"
#include "platform/system.hpp"
#include "tandem/run/train.hpp"

namespace tandem::detail {

/// Decides when a run saves, and keeps other runs away from its file.
class Checkpointer {
 public:
  using Save = std::function<void(const std::filesystem::path& path, Contents contents)>;
  using OnSaved = std::function<void(const CheckpointEvent&)>;

  /// Refuses a file that another run is using, or that would be lost. Without a path it is idle.
  Checkpointer(AgentCore& agent, const TrainOptions& options, Save save, OnSaved on_saved);

  bool active() const { return lock_ != nullptr; }
  /// Makes the file hold the run as it starts or resumes.
  void begin(std::int64_t steps);
  bool due_by_steps(std::int64_t steps) const;
  bool due_by_time() const;
  void save(std::int64_t steps);
  /// While the exception that ends the run is being handled. It logs a failure of its own.
  void rescue(std::int64_t steps, const std::function<void()>& end_episodes) noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  void note_saved(std::int64_t steps);
  void set_aside() const;
  void save_as(const std::filesystem::path& path, std::int64_t steps);

  AgentCore& agent_;
  const TrainOptions& options_;
  Save save_;
  OnSaved on_saved_;
  std::unique_ptr<FileLock> lock_;
  std::int64_t saved_steps_ = 0;
  Clock::time_point saved_time_ = Clock::now();
  std::chrono::duration<double> saving_took_{};
  bool failed_ = false;
};

}  // namespace tandem::detail
