#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tandem/config/registry.hpp"
#include "tandem/env/process.hpp"

namespace tandem::detail {

/// A config's `env`: a registered name, gym:ID, pettingzoo:MODULE, or a command.
struct EnvironmentChoice {
  static constexpr std::string_view shorthand = "name";

  std::string name{};
  std::optional<std::vector<std::string>> command{};
  /// A registered environment has only its `kwargs`.
  ProcessOptions process{};
  Curriculum curriculum{};

  /// These two go between a choice and one line: its name alone where that is all, and else JSON.
  static EnvironmentChoice parse(std::string_view written);
  std::string written() const;

  bool empty() const { return name.empty() && !command; }
  /// For people to read.
  std::string label() const { return command && name.empty() ? command->front() : name; }
  /// Whether it is in another process.
  bool external() const;
  /// Whether it runs code that it names itself: a command, or a module for Python to import.
  bool names_code() const;

  /// The same environment as evaluation has it, with those overrides.
  EnvironmentChoice for_evaluation(std::string_view kwargs) const;

  /// Also gives a registered name its own spelling, and fills in its parameters.
  BatchFactory find(const RegistryEntries& entries);

  void fields(Fields& table);
};

}  // namespace tandem::detail
