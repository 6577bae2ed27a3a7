#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tandem::detail {

/// For a key that is an option's name in Stable-Baselines3, CleanRL, RLlib or rsl_rl: which of
/// `options`, the paths that `algorithm` has, stands for it. Empty for any other key.
std::string advise_foreign_name(std::string_view key, std::string_view algorithm,
                                const std::vector<std::string>& options);

}  // namespace tandem::detail
