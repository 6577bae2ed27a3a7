// The only file of the libraries that includes spdlog. The build compiles it header-only and under
// other namespaces, so that a host which calls run_command can link any spdlog of its own.

#include "command/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/ringbuffer_sink.h>

#include <algorithm>
#include <iostream>
#include <mutex>
#include <utility>

#include "tandem/core/fields.hpp"

namespace tandem::detail {
namespace {

namespace level = spdlog::level;

/// Standard error: plain lines, above a progress bar that they replace. Each line starts with its
/// logger's name, which says whose it is when several seeds train at once.
class ConsoleSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void draw(std::string_view bar) {
    const std::scoped_lock lock(mutex_);
    std::cerr << text("\r", bar, erase_to_end) << std::flush;
    drawn_ = true;
  }
  void keep_bar() {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(drawn_, false)) std::cerr << '\n';
  }

 private:
  static constexpr std::string_view erase_to_end = "\x1b[K";

  void sink_it_(const spdlog::details::log_msg& message) override {
    const auto view = [](spdlog::string_view_t part) {
      return std::string_view(part.data(), part.size());
    };
    const std::string label =
        message.level == level::info ? "" : text(view(level::to_string_view(message.level)), ": ");
    std::cerr << text(std::exchange(drawn_, false) ? text("\r", erase_to_end) : "",
                      view(message.logger_name), label, view(message.payload), "\n")
              << std::flush;
  }
  void flush_() override {}

  bool drawn_ = false;
};

}  // namespace

struct CommandLog::State {
  State(std::shared_ptr<ConsoleSink> shared, const std::string& prefix)
      : console(std::move(shared)), logger(prefix, console) {
    logger.set_level(level::debug);
    logger.flush_on(level::debug);
  }

  void write(level::level_enum severity, std::string_view message) {
    logger.log(severity, spdlog::string_view_t(message.data(), message.size()));
  }
  void write_to_console(level::level_enum severity, const std::string& message) const {
    if (console->should_log(severity)) console->log({logger.name(), severity, message});
  }

  std::shared_ptr<ConsoleSink> console;
  spdlog::logger logger;
  /// A run's messages until its file is open.
  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> early;
  std::once_flag warned_of_file;
};

CommandLog::CommandLog() : state_(std::make_shared<State>(std::make_shared<ConsoleSink>(), "")) {
  state_->console->set_level(level::info);
}

void CommandLog::set_level(const std::string& name) const {
  const std::vector<std::string> known{"debug", "info", "warning", "error", "off"};
  if (std::ranges::count(known, lower_case(name)) == 0)
    refuse(unknown_name("--log-level", name, known));
  state_->console->set_level(level::from_str(lower_case(name)));
}

CommandLog CommandLog::for_run(const std::string& prefix) const {
  auto state = std::make_shared<State>(state_->console, prefix);
  state->early = std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(100);
  state->logger.sinks().push_back(state->early);
  return CommandLog(std::move(state));
}

void CommandLog::open_file(const std::filesystem::path& path) const {
  const auto warn = [state = state_.get()](const std::string& cause) {
    std::call_once(state->warned_of_file, [&] {
      state->write_to_console(level::warn, "the run's log is incomplete: " + cause);
    });
  };
  state_->logger.set_error_handler(warn);
  try {
    const auto file = std::make_shared<spdlog::sinks::basic_file_sink_mt>(text(path));
    file->set_pattern("%Y-%m-%d %H:%M:%S.%e [%l] %v");
    state_->logger.sinks().back() = file;
    for (const auto& message : state_->early->last_raw()) file->log(message);
  } catch (const spdlog::spdlog_ex& failure) {
    warn(failure.what());
  }
}

void CommandLog::debug(std::string_view message) const { state_->write(level::debug, message); }
void CommandLog::info(std::string_view message) const { state_->write(level::info, message); }
void CommandLog::warning(std::string_view message) const { state_->write(level::warn, message); }
void CommandLog::error(std::string_view message) const { state_->write(level::err, message); }

void CommandLog::record(LogLevel severity, std::string_view message) const {
  spdlog::logger file_only = state_->logger;
  file_only.sinks() = {state_->logger.sinks().back()};
  file_only.log(level::from_str(std::string(name_of(severity))),
                spdlog::string_view_t(message.data(), message.size()));
}

void CommandLog::show(const Status& status) const {
  if (!status.in_place) {
    state_->write_to_console(level::info, status.line);
  } else if (state_->console->should_log(level::info)) {
    state_->console->draw(status.line);
  }
}

void CommandLog::end_status() const { state_->console->keep_bar(); }

}  // namespace tandem::detail
