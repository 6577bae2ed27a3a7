#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "platform/child_process.hpp"
#include "platform/spin_policy.hpp"
#include "tandem/core/detail/text.hpp"

extern char** environ;  // NOLINT(readability-redundant-declaration): not every system declares it.

namespace tandem::detail {
namespace {

using namespace std::chrono_literals;

class Pipe {
 public:
  /// Its ends are numbered above those that the child gets, even where the host has closed its own.
  Pipe() {
    constexpr int first_free = 4;
    std::array<int, 2> made{};
#ifdef __linux__
    const int status = pipe2(made.data(), O_CLOEXEC);
#else
    const int status = pipe(made.data());
#endif
    for (std::size_t i = 0; status == 0 && i < made.size(); ++i) {
      ends_[i] = fcntl(made[i], F_DUPFD_CLOEXEC, first_free);
      close(made[i]);
    }
    if (reading() >= 0 && writing() >= 0) return;
    const std::error_code error(errno, std::generic_category());
    close_reading();
    close_writing();
    throw Error(text("cannot make a pipe: ", error.message()));
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close_reading();
    close_writing();
  }

  int reading() const { return ends_[0]; }
  int writing() const { return ends_[1]; }
  void close_reading() { shut(ends_[0]); }
  void close_writing() { shut(ends_[1]); }

 private:
  static void shut(int& descriptor) {
    if (descriptor >= 0) close(std::exchange(descriptor, -1));
  }

  std::array<int, 2> ends_{-1, -1};
};

class PosixChild final : public ChildProcess {
 public:
  explicit PosixChild(std::vector<std::string> command) {
    spawn(command);
    // The input's reading end stays open here, so that writing to a dead child raises no SIGPIPE.
    output_.close_writing();
    fcntl(input_.writing(), F_SETFL, O_NONBLOCK);
    fcntl(output_.reading(), F_SETFL, O_NONBLOCK);
#ifdef F_SETSIG
    // The kernel kills the child's group when the lifeline closes, however this process ends.
    fcntl(lifeline_.reading(), F_SETOWN, -id_);
    fcntl(lifeline_.reading(), F_SETSIG, SIGKILL);
    fcntl(lifeline_.reading(), F_SETFL, O_ASYNC);
#endif
    lifeline_.close_reading();
  }
  PosixChild(const PosixChild&) = delete;
  PosixChild& operator=(const PosixChild&) = delete;
  ~PosixChild() override { kill_and_reap(); }

  void offer(std::span<const std::byte>& unsent) override {
    const ssize_t sent = unsent.empty() ? 0 : write(input_.writing(), unsent.data(), unsent.size());
    if (sent > 0) unsent = unsent.subspan(sent);
  }

  std::size_t converse(std::span<const std::byte>& unsent, std::span<char> room,
                       Clock::time_point deadline) override {
    const Clock::time_point start = Clock::now();
    const bool spins = spin_.begin();
    bool silent = false;
    for (Clock::time_point now = start; now < deadline; now = Clock::now()) {
      offer(unsent);

      // Something that it started may hold the output open, so silence is worth a look.
      const bool gone = silent && exit_status().has_value();
      const ssize_t got = read(output_.reading(), room.data(), room.size());
      if (got >= 0 || gone) {
        spin_.end(now - start < brief);
        return std::max<ssize_t>(got, 0);
      }
      if (spins && now - start < brief) {
        sched_yield();
        continue;
      }
      std::array<pollfd, 2> ends{{{output_.reading(), POLLIN, 0}, {input_.writing(), POLLOUT, 0}}};
      const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
          std::min<Clock::duration>(deadline - now, 100ms));
      silent = poll(ends.data(), unsent.empty() ? 1 : 2, static_cast<int>(wait.count())) == 0;
    }
    return 0;
  }

  std::optional<std::string> end(Clock::duration grace) override {
    input_.close_writing();
    const Clock::time_point deadline = Clock::now() + grace;
    std::optional<std::string> status;
    while (id_ > 0 && !(status = exit_status()) && Clock::now() < deadline) poll(nullptr, 0, 1);
    kill_and_reap();
    return status;
  }

 private:
  /// An answer that comes within this time is waited for awake, since waking up takes a good part
  /// of it.
  static constexpr auto brief = 1ms;

  /// In a group of its own, so that Ctrl-C reaches only this process, which may first want to save.
  void spawn(std::vector<std::string>& command) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input_.reading(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output_.writing(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, lifeline_.reading(), STDERR_FILENO + 1);

    sigset_t signals;
    posix_spawnattr_t settings;
    posix_spawnattr_init(&settings);
    posix_spawnattr_setflags(
        &settings, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&settings, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&settings, &signals);

    std::vector<char*> words(command.size() + 1);
    std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
    const std::error_code error(
        posix_spawnp(&id_, words.front(), &files, &settings, words.data(), environ),
        std::generic_category());
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    if (error) throw StartError(text("cannot run ", command.front(), ": ", error.message()));
  }

  /// It is not reaped here, so that its number cannot pass to another process before the kill.
  std::optional<std::string> exit_status() const {
    siginfo_t about{};
    if (waitid(P_PID, id_, &about, WEXITED | WNOHANG | WNOWAIT) != 0)
      return "ended";  // The host reaped it.
    if (about.si_pid == 0) return std::nullopt;
    return text(about.si_code == CLD_EXITED ? "exited with status " : "was killed by signal ",
                about.si_status);
  }

  void kill_and_reap() {
    if (id_ <= 0) return;
    kill(-id_, SIGKILL);
    if (siginfo_t about{}; waitid(P_PID, id_, &about, WEXITED | WNOHANG | WNOWAIT) == 0) {
      kill(id_, SIGKILL);  // It may have left its group.
      while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
      }
    }
    id_ = 0;
  }

  Pipe input_;
  Pipe output_;
  Pipe lifeline_;
  pid_t id_ = 0;
  SpinPolicy spin_;
};

}  // namespace

std::unique_ptr<ChildProcess> ChildProcess::start(const std::vector<std::string>& command) {
#ifdef __EMSCRIPTEN__
  refuse("cannot run ", command.front(), ": a WebAssembly build cannot start other programs");
#endif
  return std::make_unique<PosixChild>(command);
}

}  // namespace tandem::detail
