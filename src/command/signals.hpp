#pragma once

#include <atomic>
#include <filesystem>
#include <future>
#include <thread>
#include <utility>
#include <vector>

#include "command/log.hpp"

namespace tandem::detail {

/// While it lives, the first Ctrl-C, SIGTERM or hang-up sets a flag, and a second ends the process
/// at once. A closed pipe or a limit on file sizes fails the write rather than the process.
class SignalWatch {
 public:
  enum class Voice : std::uint8_t { aloud, silent };
  explicit SignalWatch(Voice voice = Voice::aloud);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  static const std::atomic<bool>& flag();
  /// The signal that set the flag; 0 if a `PauseFileWatch` did.
  static int number();

 private:
  using Handler = void (*)(int);

  Handler replace(int signal, Handler handler);

  std::vector<std::pair<int, Handler>> replaced_;
};

inline constexpr const char* pause_file = "pause";

/// Sets the flag of the living `SignalWatch` once `folder` has a file named "pause". No launcher
/// sees that, so none kills the job while it saves. The file is removed when this is destroyed.
class PauseFileWatch {
 public:
  PauseFileWatch(const std::filesystem::path& folder, const CommandLog& log);
  PauseFileWatch(const PauseFileWatch&) = delete;
  PauseFileWatch& operator=(const PauseFileWatch&) = delete;
  ~PauseFileWatch();

 private:
  std::filesystem::path file_;
  std::promise<void> dismissed_;
  std::thread thread_;
};

}  // namespace tandem::detail
