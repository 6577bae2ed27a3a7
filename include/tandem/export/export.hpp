#pragma once

#include <string>

#include "tandem/policy/policy.hpp"

namespace tandem {

struct HeaderOptions {
  /// Starts every name in the file. What cannot be part of a C identifier becomes '_'.
  std::string name = "policy";
};

/// The text of one C99 file that runs the policy and includes nothing, not even <math.h>. Refuses a
/// policy that needs LibTorch.
std::string export_header(const Policy& policy, const HeaderOptions& options = {});

/// An ONNX model of the policy, for any number of rows; docs/bridges.md lists its inputs and
/// outputs. Refuses a policy with a module of the user's.
std::vector<std::byte> export_onnx(const Policy& policy);

struct OnnxOptions {
  /// Also outputs the distribution to sample from, and any value.
  bool distribution = false;
};
std::vector<std::byte> export_onnx(const Policy& policy, const OnnxOptions& options);

}  // namespace tandem
