#pragma once

#include <atomic>
#include <utility>
#include <vector>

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
  /// The signal that set the flag.
  static int number();

 private:
  using Handler = void (*)(int);

  Handler replace(int signal, Handler handler);

  std::vector<std::pair<int, Handler>> replaced_;
};

}  // namespace tandem::detail
