#pragma once

// Environments in another process. docs/bridges.md has the protocol.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/env/batch.hpp"

namespace tandem {

/// `fields` says what each member does.
struct ProcessOptions {
  enum class Exclusive : std::uint8_t { process, machine };
  enum class MaskSource : std::uint8_t { info, observation, method, automatic, none };
  enum class Reduction : std::uint8_t { sum, last };
  enum class Api : std::uint8_t { parallel, aec };
  struct Wrapper {
    static constexpr std::string_view shorthand = "name";

    std::string name{};
    std::string kwargs = "{}";

    void fields(Fields& table);
  };

  /// A JSON object for the program. Gymnasium's `make` gets it as keyword arguments.
  std::string kwargs = "{}";
  /// The seconds that the program may take over one answer. Unset: any number.
  std::optional<double> timeout{};
  /// The same for its first answer, which includes its start. Unset: `timeout`.
  std::optional<double> startup_timeout{};
  std::optional<Channels> channels{};
  std::optional<Exclusive> exclusive{};

  // These are for Gymnasium, and all but `info` for PettingZoo too.
  std::string setup{};
  std::vector<Wrapper> wrappers{};
  std::vector<std::string> drop{};
  std::optional<MaskSource> mask{};
  std::map<std::string, Reduction> info{};
  bool reseed = true;

  // These are for PettingZoo alone.
  std::map<std::string, std::vector<std::string>> teams{};
  std::optional<Api> api{};

  void fields(Fields& table);

 private:
  friend constexpr std::array<std::string_view, 2> names_of(Api /*api*/) {
    return {"parallel", "aec"};
  }
  friend constexpr std::array<std::string_view, 2> names_of(Exclusive /*exclusive*/) {
    return {"process", "machine"};
  }
  friend constexpr std::array<std::string_view, 5> names_of(MaskSource /*source*/) {
    return {"info", "observation", "method", "auto", "none"};
  }
  friend constexpr std::array<std::string_view, 2> names_of(Reduction /*reduction*/) {
    return {"sum", "last"};
  }
};

/// Each batch is one run of `command`, a program and its arguments, which ends with the batch.
BatchFactory process_environment(std::vector<std::string> command,
                                 const ProcessOptions& options = {});

/// Each batch is one Python process with that many copies of a Gymnasium environment. The
/// interpreter is the environment variable TANDEM_PYTHON, or else python3.
BatchFactory gym_environment(const std::string& id, const ProcessOptions& options = {});

/// The same for a PettingZoo game. `name` is its module, such as "mpe2.simple_spread_v4", or its
/// id in PettingZoo's registry.
BatchFactory pettingzoo_environment(const std::string& name, const ProcessOptions& options = {});

}  // namespace tandem
