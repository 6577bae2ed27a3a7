#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "tandem/nn/detail/operations.hpp"
#include "tandem/nn/parameter.hpp"
#include "tandem/nn/spec.hpp"

namespace tandem::detail {

/// One observation field on its way in: its frames side by side, and integers one-hot.
struct PlannedInput {
  /// As `stored_field` gives it.
  Field field{};
  /// The word of each frame at which the field starts.
  Index offset = 0;
  /// How many numbers it makes.
  Index size = 0;
  float rescale = 1;
  float shift = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  /// Whether a row's words are its numbers as they stand.
  bool verbatim = false;

  bool clips() const { return std::isfinite(low) || std::isfinite(high); }
  bool transforms() const { return rescale != 1 || shift != 0 || clips(); }
};

struct PlannedParameter {
  enum class Start : std::uint8_t { weight, bias, zeros, ones };
  /// `plain` is for weights that no activation of the network's follows.
  enum class Place : std::uint8_t { hidden, plain, end_of_branch, last };

  std::string name{};
  /// In PyTorch's layout.
  Shape shape{};
  Start start = Start::zeros;
  Index fan_in = 1;
  Place place = Place::hidden;
};

/// A checked spec, lowered into a graph of operations. The backends, the shipped policy and the
/// exports all build from it, so they agree on every name, shape and first weight.
struct Plan {
  explicit Plan(NetworkSpec wanted);

  NetworkSpec spec;
  Index frame_width = 0;
  std::vector<PlannedInput> inputs;
  /// In the order in which they run. The last gives the network's outputs.
  std::vector<Node> nodes;
  std::vector<PlannedParameter> parameters;
  std::vector<PlannedParameter> buffers;
  Index state_size = 0;
  /// Whether it has a layer that needs no new option, and that version 1 would yet refuse.
  bool needs_version_2 = false;

  Index row_width() const { return frame_width * spec.history; }
  /// The first operation of that kind; null if there is none.
  template <class Kind>
  const Kind* find() const {
    for (const Node& node : nodes) {
      if (node.is<Kind>()) return node.as<Kind>();
    }
    return nullptr;
  }
  /// Whether the node after this one is of that kind, and is its only reader.
  template <class Kind>
  bool feeds(std::size_t node) const {
    return nodes[node].readers == 1 && nodes[node + 1].is<Kind>() &&
           nodes[node + 1].inputs[0] == node;
  }
  /// These three leave out what is inside the user's modules. The last two are for one row.
  double weight_count() const;
  double activation_count() const;
  double multiply_adds() const;
  /// Whether the rows are the first layer's input as they stand.
  bool plain_input() const;

  /// Writes a field of `rows` as its first layer takes it.
  void encode(const PlannedInput& input, ConstMatrixView rows, MatrixView out) const;
  /// Copies a field of bytes out of each frame of a row, and returns where they end.
  std::uint8_t* copy_bytes(const PlannedInput& input, std::span<const float> row,
                           std::uint8_t* out) const;
  /// Writes what `op::Presence` gives.
  void find_entities(const PlannedInput& input, ConstMatrixView rows, MatrixView out) const;
  Weights initial_weights(std::uint64_t seed) const;
};

}  // namespace tandem::detail
