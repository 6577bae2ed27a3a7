#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "tandem/core/log.hpp"

namespace tandem::detail {

/// The command's messages, through spdlog. Copies share one logger, which any thread may use.
///
/// Standard error shows the messages at or above `--log-level`. A run's log file gets all of them,
/// with their times.
class CommandLog {
 public:
  /// Writes to standard error, from the level info up.
  CommandLog();

  /// Refuses an unknown name.
  void set_level(const std::string& name) const;
  /// A log for one run, which shares standard error with this one and puts `prefix` before its
  /// lines there. It keeps its latest messages for `open_file`.
  CommandLog for_run(const std::string& prefix) const;
  /// For a log from `for_run`: appends the messages so far, and all later ones, to a file. A file
  /// that cannot be written is a warning, because the run matters more than its log.
  void open_file(const std::filesystem::path& path) const;

  void debug(std::string_view message) const;
  void info(std::string_view message) const;
  void warning(std::string_view message) const;
  void error(std::string_view message) const;
  /// For a log from `for_run`: a run's result or error, for the file alone. The caller shows it.
  void record(LogLevel severity, std::string_view message) const;

  /// Shows a line at the level info, which the file does not get. One that is `in_place` is drawn
  /// over by the next message, and so needs a terminal.
  struct Status {
    std::string line;
    bool in_place = false;
  };
  void show(const Status& status) const;
  /// Keeps any line that was drawn in place, so that what follows starts on a line of its own.
  void end_status() const;

 private:
  struct State;
  explicit CommandLog(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace tandem::detail
