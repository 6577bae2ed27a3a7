#include "command/signals.hpp"

#include <chrono>
#include <csignal>

#include "platform/system.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {
namespace {

using Clock = std::chrono::steady_clock;

// A handler can reach nothing but globals.
std::atomic<bool> caught = false;
std::atomic<bool> aloud = false;
std::atomic<int> first_number = 0;
std::atomic<Clock::rep> first_time = 0;

void on_signal(int number) {
  // `timeout` and job schedulers send one signal both to a process and to its group.
  constexpr Clock::duration echo = std::chrono::milliseconds(50);
  const Clock::rep now = Clock::now().time_since_epoch().count();
  if (Clock::rep none = 0; first_time.compare_exchange_strong(none, now)) {
    first_number = number;
    caught = true;
    if (aloud)
      write_from_handler(
          "\nPausing once the current step is done. A second signal quits without saving.\n");
  }
  const bool second = now - first_time > echo.count();
  static_cast<void>(
      std::signal(number, second ? SIG_DFL : on_signal));  // Windows forgets a handler.
  if (second) static_cast<void>(std::raise(number));
}

}  // namespace

SignalWatch::SignalWatch(Voice voice) {
  aloud = voice == Voice::aloud;
  caught = false;
  first_number = 0;
  first_time = 0;
  replace(SIGINT, on_signal);
  replace(SIGTERM, on_signal);
#ifdef SIGBREAK
  replace(SIGBREAK, on_signal);
#endif
#ifdef SIGHUP
  // Under nohup it stays ignored.
  if (replace(SIGHUP, SIG_IGN) != SIG_IGN) static_cast<void>(std::signal(SIGHUP, on_signal));
  replace(SIGPIPE, SIG_IGN);
  replace(SIGXFSZ, SIG_IGN);
#endif
}

SignalWatch::~SignalWatch() {
  for (const auto& [signal, handler] : replaced_) static_cast<void>(std::signal(signal, handler));
}

SignalWatch::Handler SignalWatch::replace(int signal, Handler handler) {
  return replaced_.emplace_back(signal, std::signal(signal, handler)).second;
}

const std::atomic<bool>& SignalWatch::flag() { return caught; }
int SignalWatch::number() { return first_number; }

PauseFileWatch::PauseFileWatch(const std::filesystem::path& folder, const CommandLog& log)
    : file_(folder / pause_file) {
  thread_ = std::thread([this, log, dismissed = dismissed_.get_future()] {
    for (std::error_code ignored; !std::filesystem::is_regular_file(file_, ignored);) {
      if (dismissed.wait_for(std::chrono::milliseconds(100)) == std::future_status::ready) return;
    }
    caught = true;
    log.info(text("Found ", file_, ". Pausing once the current step is done."));
  });
}

PauseFileWatch::~PauseFileWatch() {
  dismissed_.set_value();
  thread_.join();
  if (std::error_code ignored; std::filesystem::is_regular_file(file_, ignored))
    std::filesystem::remove(file_, ignored);
}

}  // namespace tandem::detail
