#pragma once

// Who plays the players of a game.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tandem/policy/policy.hpp"

namespace tandem {

/// Set one of the first three members. `fields` says what they do.
struct PlayerChoice {
  static constexpr std::string_view shorthand = "fixed";

  std::string fixed{};
  /// In place of a path in `fixed`.
  std::optional<Policy> policy{};
  std::string learner{};
  double temperature = 0;

  void fields(Fields& table);
};

/// `fields` says what each member does.
struct SelfPlayOptions {
  std::int64_t pool_size = 16;
  std::optional<std::int64_t> every{};
  double latest_share = 0.5;
  std::optional<std::int64_t> random_opening{};

  void fields(Fields& table);
};

}  // namespace tandem
