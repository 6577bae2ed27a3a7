#include "run/checkpointer.hpp"

#include <cerrno>

#include "core/attempt.hpp"
#include "platform/paths.hpp"

namespace tandem::detail {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<FileLock> lock_beside(const fs::path& path) {
  auto lock = FileLock::take(fs::path(path) += ".lock");
  if (lock) return lock;
  const std::error_code error(errno, std::generic_category());
  if (error == std::errc::resource_unavailable_try_again)
    refuse("another run is training into ", path, "; wait for it to end, or stop it");
  refuse("cannot write ", path, ": ", error.message());
}

fs::path variant_of(const fs::path& path, std::string_view label) {
  return fs::path(path).replace_extension(path_of(text(".", label, path.extension())));
}

bool has_diverged() {
  try {
    throw;
  } catch (const DivergenceError&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

Checkpointer::Checkpointer(AgentCore& agent, const TrainOptions& options, Save save,
                           OnSaved on_saved)
    : agent_(agent), options_(options), save_(std::move(save)), on_saved_(std::move(on_saved)) {
  const fs::path& path = options.checkpoint.path;
  if (path.empty() && options.checkpoint.every)
    refuse("checkpoint.every needs a checkpoint.path to save to");
  if (path.empty()) return;
  lock_ = lock_beside(path);
  std::error_code ignored;
  if (options.resume.empty() && fs::exists(path, ignored) &&
      !fs::equivalent(path, agent.own_file(), ignored))
    refuse(path, " exists already; set 'resume' to go on from it, or remove it to start afresh");
  remove_leftovers(path);
}

void Checkpointer::begin(std::int64_t steps) {
  if (!active()) return;
  std::error_code ignored;
  if (fs::equivalent(options_.resume, options_.checkpoint.path, ignored)) {
    note_saved(steps);
    return;
  }
  if (!options_.resume.empty() && fs::exists(options_.checkpoint.path, ignored)) set_aside();
  save(steps);
}

void Checkpointer::set_aside() const {
  const fs::path& path = options_.checkpoint.path;
  std::error_code error;
  int number = 1;
  while (fs::exists(variant_of(path, text("earlier-", number)), error)) ++number;
  const fs::path aside = variant_of(path, text("earlier-", number));
  fs::rename(path, aside, error);
  if (error) throw Error(text("cannot move ", path, " aside: ", error.message()));
  agent_.log().write(LogLevel::warning, path, " is not the file that is resumed, so it is kept as ",
                     aside);
}

void Checkpointer::note_saved(std::int64_t steps) {
  saved_steps_ = steps;
  saved_time_ = Clock::now();
}

bool Checkpointer::due_by_steps(std::int64_t steps) const {
  const std::optional<std::int64_t>& every = options_.checkpoint.every;
  return every && steps / *every > saved_steps_ / *every;
}

bool Checkpointer::due_by_time() const {
  constexpr double patience = 20;
  const std::chrono::duration<double> waited = Clock::now() - saved_time_;
  return active() && waited.count() >= options_.checkpoint.seconds.value_or(infinity) &&
         waited >= patience * saving_took_;
}

void Checkpointer::save(std::int64_t steps) {
  if (!active()) return;
  const Clock::time_point start = Clock::now();
  save_as(options_.checkpoint.path, steps);
  note_saved(steps);
  saving_took_ = saved_time_ - start;
}

void Checkpointer::save_as(const fs::path& path, std::int64_t steps) {
  failed_ = true;
  save_(path, options_.checkpoint.replay ? Contents::everything : Contents::without_replay);
  failed_ = false;
  agent_.log().write(LogLevel::info, "saved step ", steps, " to ", path);
  on_saved_({path, steps});
}

void Checkpointer::rescue(std::int64_t steps, const std::function<void()>& end_episodes) noexcept {
  if (!active() || failed_) return;
  const Result<bool> saved = attempt([&, diverged = has_diverged()] {
    // Weights that have just diverged are finite, but seldom of any use, so they replace nothing.
    const fs::path& path = options_.checkpoint.path;
    end_episodes();
    save_as(diverged ? variant_of(path, "diverged") : path, steps);
    return true;
  });
  static_cast<void>(attempt([&] {
    if (!saved) agent_.log().write(LogLevel::warning, saved.error());
    return true;
  }));
}

}  // namespace tandem::detail
