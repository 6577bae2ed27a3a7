#pragma once

#include "export/c_source.hpp"
#include "policy/policy_data.hpp"

namespace tandem::detail {

/// Writes the row program's steps as statements. They read the frames in `row`, each of which is
/// the shipped observation's floats, work in `arena`, and count with `i`.
void write_c_network(const PolicyData& policy, CSource& source);

}  // namespace tandem::detail
