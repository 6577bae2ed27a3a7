#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "platform/child_process.hpp"
#include "platform/windows.hpp"
#include "tandem/core/detail/text.hpp"

namespace tandem::detail {
namespace {

constexpr DWORD pipe_room = 1U << 16U;

/// A pipe whose own end never blocks, while the child's is an ordinary one. Only a named pipe can
/// be that.
class Pipe {
 public:
  enum class Direction : std::uint8_t { to_child, from_child };

  explicit Pipe(Direction direction) : writes_(direction == Direction::to_child) {
    const std::string name =
        text(R"(\\.\pipe\tandem-)", GetCurrentProcessId(), "-", std::random_device()());
    own_ = owned(CreateNamedPipeA(name.c_str(),
                                  (writes_ ? PIPE_ACCESS_OUTBOUND : PIPE_ACCESS_INBOUND) |
                                      FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                  PIPE_REJECT_REMOTE_CLIENTS, 1, pipe_room, pipe_room, 0, nullptr));
    SECURITY_ATTRIBUTES inherited{sizeof(SECURITY_ATTRIBUTES), nullptr, TRUE};
    if (own_)
      childs_ = owned(CreateFileA(
          name.c_str(),
          writes_ ? GENERIC_READ | FILE_WRITE_ATTRIBUTES : GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0,
          &inherited, OPEN_EXISTING, 0, nullptr));
    if (!childs_ || !done_)
      throw Error(text("cannot make a pipe: ", last_windows_error().message()));
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() { close(); }

  HANDLE childs_end() const { return childs_.get(); }
  void close_childs_end() { childs_.reset(); }
  /// It is signalled unless a transfer is under way.
  HANDLE event() const { return done_.get(); }
  bool busy() const { return busy_; }
  bool open() const { return own_ != nullptr; }
  std::vector<char>& buffer() { return buffer_; }

  /// Starts to send the buffer, or to fill it.
  void start() {
    transfer_ = {};
    transfer_.hEvent = done_.get();
    const auto size = static_cast<DWORD>(buffer_.size());
    busy_ = (writes_ ? WriteFile(own_.get(), buffer_.data(), size, nullptr, &transfer_)
                     : ReadFile(own_.get(), buffer_.data(), size, nullptr, &transfer_)) != 0 ||
            GetLastError() == ERROR_IO_PENDING;
    if (!busy_) close();
  }

  /// The bytes of a transfer that has just ended, or else 0. A broken pipe is closed.
  std::size_t finish() {
    DWORD count = 0;
    if (!busy_ || WaitForSingleObject(event(), 0) != WAIT_OBJECT_0) return 0;
    busy_ = false;
    if (GetOverlappedResult(own_.get(), &transfer_, &count, TRUE) == 0) close();
    return count;
  }

  void close() {
    if (DWORD count = 0; std::exchange(busy_, false)) {
      CancelIoEx(own_.get(), &transfer_);
      GetOverlappedResult(own_.get(), &transfer_, &count, TRUE);
    }
    own_.reset();
  }

 private:
  bool writes_;
  Handle own_;
  Handle childs_;
  Handle done_{CreateEventW(nullptr, TRUE, TRUE, nullptr)};
  OVERLAPPED transfer_{};
  bool busy_ = false;
  std::vector<char> buffer_;
};

DWORD milliseconds_in(ChildProcess::Clock::duration time) {
  return static_cast<DWORD>(std::clamp<std::int64_t>(
      std::chrono::ceil<std::chrono::milliseconds>(time).count(), 0, 60'000));
}

/// The child runs in a job, which Windows ends with all that is in it when its handle closes.
class WindowsChild final : public ChildProcess {
 public:
  explicit WindowsChild(const std::vector<std::string>& command) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof(limits));
    spawn(command);
    input_.close_childs_end();
    output_.close_childs_end();
  }
  WindowsChild(const WindowsChild&) = delete;
  WindowsChild& operator=(const WindowsChild&) = delete;
  ~WindowsChild() override { kill(); }

  void offer(std::span<const std::byte>& unsent) override {
    input_.finish();
    if (unsent.empty() || input_.busy() || !input_.open()) return;
    const auto* const first = reinterpret_cast<const char*>(unsent.data());
    input_.buffer().assign(first, first + std::min<std::size_t>(unsent.size(), pipe_room));
    unsent = unsent.subspan(input_.buffer().size());
    input_.start();
  }

  std::size_t converse(std::span<const std::byte>& unsent, std::span<char> room,
                       Clock::time_point deadline) override {
    for (Clock::time_point now = Clock::now(); now < deadline; now = Clock::now()) {
      offer(unsent);
      // Something that it started may hold the output open after it has gone.
      const bool gone = has_exited(0);
      if (output_.open() && !output_.busy()) {
        output_.buffer().resize(room.size());
        output_.start();
      }
      if (const std::size_t count = output_.finish(); count > 0) {
        std::copy_n(output_.buffer().begin(), count, room.begin());
        return count;
      }
      if (gone || !output_.open()) break;
      const std::array events{output_.event(), process_.get(), input_.event()};
      WaitForMultipleObjects(input_.busy() ? 3 : 2, events.data(), FALSE,
                             milliseconds_in(deadline - now));
    }
    return 0;
  }

  std::optional<std::string> end(Clock::duration grace) override {
    input_.close();
    std::optional<std::string> status;
    if (DWORD code = 0;
        has_exited(milliseconds_in(grace)) && GetExitCodeProcess(process_.get(), &code) != 0)
      status = text("exited with status ", code);
    kill();
    return status;
  }

 private:
  /// In a group of its own, so that Ctrl-C reaches only this process, which may first want to save.
  /// It inherits its three streams and nothing else, not even the pipes of a child that starts at
  /// the same time.
  void spawn(const std::vector<std::string>& command) {
    HANDLE copy = nullptr;
    DuplicateHandle(GetCurrentProcess(), GetStdHandle(STD_ERROR_HANDLE), GetCurrentProcess(), &copy,
                    0, TRUE, DUPLICATE_SAME_ACCESS);
    const Handle errors(copy);  // A game often has none.
    std::array streams{input_.childs_end(), output_.childs_end(), errors.get()};

    STARTUPINFOEXW startup{};
    startup.StartupInfo.cb = sizeof(startup);
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    startup.StartupInfo.hStdInput = streams[0];
    startup.StartupInfo.hStdOutput = streams[1];
    startup.StartupInfo.hStdError = streams[2];
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    std::vector<std::byte> attributes(size);
    startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
    InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
    UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                              streams.data(), (errors ? 3 : 2) * sizeof(HANDLE), nullptr, nullptr);

    const DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP |
                        (GetConsoleCP() == 0 ? CREATE_NO_WINDOW : 0);
    PROCESS_INFORMATION made{};
    const bool started =
        CreateProcessW(nullptr, command_line(command).data(), nullptr, nullptr, TRUE, flags,
                       nullptr, nullptr, &startup.StartupInfo, &made) != 0;
    const std::error_code error = last_windows_error();
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    if (!started) throw StartError(text("cannot run ", command.front(), ": ", error.message()));
    process_.reset(made.hProcess);
    AssignProcessToJobObject(job_.get(), process_.get());
    ResumeThread(made.hThread);
    CloseHandle(made.hThread);
  }

  bool has_exited(DWORD within_milliseconds) const {
    return WaitForSingleObject(process_.get(), within_milliseconds) == WAIT_OBJECT_0;
  }

  void kill() {
    TerminateJobObject(job_.get(), 1);
    TerminateProcess(process_.get(), 1);  // A host's own job may have kept it out of this one.
    has_exited(INFINITE);
  }

  Pipe input_{Pipe::Direction::to_child};
  Pipe output_{Pipe::Direction::from_child};
  Handle job_{CreateJobObjectW(nullptr, nullptr)};
  Handle process_;
};

}  // namespace

std::unique_ptr<ChildProcess> ChildProcess::start(const std::vector<std::string>& command) {
  // Windows would give one to cmd.exe, which splits its arguments by other rules.
  if (const std::string name = lower_case(command.front());
      name.ends_with(".bat") || name.ends_with(".cmd"))
    throw StartError(text("cannot run ", command.front(),
                          ": it is a batch file, so name the program that it starts"));
  return std::make_unique<WindowsChild>(command);
}

}  // namespace tandem::detail
