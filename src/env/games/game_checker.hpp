#pragma once

#include "tandem/env/checker.hpp"

namespace tandem::detail {

/// `check_environment` for a factory of games. It throws the first breach of the contract.
void check_games(const BatchFactory& factory, const CheckOptions& options, CheckReport& report);

}  // namespace tandem::detail
