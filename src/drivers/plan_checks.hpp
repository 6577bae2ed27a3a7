#pragma once

// A plan comes from an algorithm's own code, so the drivers check it as they would a user's
// options.

#include "tandem/drivers/detail/drivers.hpp"

namespace tandem::detail {

inline void require_at_least(std::string_view member, std::int64_t value, std::int64_t least) {
  if (value < least)
    refuse("the algorithm's plan has ", member, " ", value, ", but it must be at least ", least);
}

/// Refuses what only the rollout driver can do. `plan` names the plan's type.
inline void require_unused(bool used, std::string_view option, std::string_view plan) {
  if (used) refuse("an algorithm with a ", plan, " cannot have ", option, "; leave it out");
}

}  // namespace tandem::detail
