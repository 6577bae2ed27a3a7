#pragma once

// "defaults": "auto". The rules see only the spaces, the run's size and what the config sets.

#include <string>
#include <vector>

#include "io/json.hpp"
#include "tandem/config/config.hpp"

namespace tandem::detail {

/// A config that has yet to be read, with room for the options that it leaves unset.
class ConfigDraft {
 public:
  ConfigDraft(Json& document, const RegistryEntries& entries)
      : document_(document), entries_(entries) {}

  /// Whether the config sets the option, such as "network.hidden", even to null.
  bool has(std::string_view path) const { return find(path) != nullptr; }
  /// What the config gives the option; null if it is unset.
  Json given(std::string_view path) const { return has(path) ? *find(path) : Json(); }
  /// The same for a count. A value that is not one is refused.
  std::optional<std::int64_t> count(const char* key) const;

  /// As the registry spells it. Empty until one is named or chosen.
  std::string algorithm() const;
  /// The first of these that has all the options that the config sets, or else the first.
  std::string first_that_fits(const std::vector<std::string>& algorithms) const;

  /// Sets an option that is unset, if the run or its algorithm has it.
  void fill(const std::string& path, const Json& value, std::string_view reason);
  /// A line for each of those.
  std::vector<std::string> take_choices() { return std::move(choices_); }

 private:
  const Json* find(std::string_view path) const;
  bool is_option(const std::string& algorithm, std::string_view key) const;

  Json& document_;
  const RegistryEntries& entries_;
  std::vector<std::string> choices_;
};

/// Fills the draft for a run of that many steps.
void apply_automatic_rules(ConfigDraft& draft, const EnvironmentSpec& spec, std::int64_t steps);
/// The same for a game, by the spaces of that player.
void apply_automatic_rules(ConfigDraft& draft, const GameSpec& game, PlayerId player,
                           std::int64_t steps);

}  // namespace tandem::detail
