#pragma once

#include "export/c_source.hpp"
#include "policy/policy_data.hpp"

namespace tandem::detail {

/// Writes `$_sample`, which follows policy/sampling.cpp. It calls `$_decide` for the outputs.
void write_c_sampling(const PolicyData& policy, CSource& source);

}  // namespace tandem::detail
