#pragma once

#include <mutex>
#include <optional>

#include "tandem/models/detail/normalizer.hpp"
#include "tandem/models/policy.hpp"

namespace tandem::detail {

// The names of a standardizer's arrays among a policy's weights.
inline constexpr const char* means_name = "normalizer.mean";
inline constexpr const char* scales_name = "normalizer.scale";

struct PolicyData {
  PolicyData(PolicySpec described, Weights all, const NetworkMaker& make);

  PolicySpec spec;
  /// Without the fields that only the critic saw.
  EnvironmentSpec shipped;
  /// For each of its observation's fields: where it starts in its flat form, and in the whole one.
  struct Move {
    Index from;
    Index to;
    Index size;
  };
  std::vector<Move> moves;
  /// A whole observation with a valid value in every field.
  std::vector<float> blank;
  Weights weights;
  RowLayout layout;
  Heads heads;
  Standardizer standardizer;

  // Either the dense kernels run it,
  std::optional<Program> program;
  HostArray block;
  // or another backend does, for one thread at a time.
  std::unique_ptr<AnyNetwork> network;
  mutable std::mutex turn;
};

}  // namespace tandem::detail
