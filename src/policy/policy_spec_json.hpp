#pragma once

#include "tandem/policy/policy.hpp"

namespace tandem::detail {

struct WrittenSpec {
  std::string json;
  /// The earliest version of the policy format that has all of its options.
  int version;
};

WrittenSpec write_policy_spec(PolicySpec spec);
/// Without `find`, a module has its name and no factory.
PolicySpec read_policy_spec(std::string_view json, const ModuleFinder& find = {});

/// Refuses `saved` unless its weights mean the same under the agent's spec, naming a difference.
void require_same_policy(const PolicySpec& agent, const PolicySpec& saved);

/// What a policy needs to sample. A file has it as JSON in its metadata, under this key.
inline constexpr const char* output_notes_key = "outputs";
struct OutputNotes {
  PolicyKind kind = PolicyKind::plain;
  bool cloned = false;
  std::vector<float> log_deviations{};

  void fields(Fields& table);
};
std::string write_output_notes(OutputNotes notes);
/// Empty text is that of a file which has none.
OutputNotes read_output_notes(std::string_view json);

}  // namespace tandem::detail
