#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "tandem/nn/parameter.hpp"
#include "tandem/nn/spec.hpp"

namespace tandem::detail {

/// A linear layer, a convolution, a recurrent cell or the user's module; then any normalisation,
/// the activation and any dropout.
struct PlannedLayer {
  std::string name{};
  /// One sample's shape going in, and coming out.
  Shape input{};
  Shape output{};
  /// The width of the actions that are joined to its input.
  Index actions = 0;
  Activation activation = Activation::identity;
  bool layer_norm = false;
  std::optional<CustomModule> module{};
  /// 0 unless it is a convolution.
  Index kernel = 0;
  Index stride = 1;
  bool batch_norm = false;
  double dropout = 0;
  std::optional<Cell> cell{};

  Index inputs() const { return element_count(input) + actions; }
  Index outputs() const { return element_count(output); }
};

/// One observation field on its way in: its frames side by side, and integers one-hot.
struct PlannedInput {
  Field field{};
  /// The word of each frame at which the field starts.
  Index offset = 0;
  Shape shape{};
  float rescale = 1;
  float shift = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  std::vector<PlannedLayer> layers{};

  bool clips() const { return std::isfinite(low) || std::isfinite(high); }
  bool transforms() const { return rescale != 1 || shift != 0 || clips(); }

  Index outputs() const { return layers.empty() ? element_count(shape) : layers.back().outputs(); }
};

struct PlannedParameter {
  enum class Start : std::uint8_t { weight, bias, zeros, ones };
  enum class Place : std::uint8_t { hidden, recurrent, last };

  std::string name{};
  /// In PyTorch's layout.
  Shape shape{};
  Start start = Start::zeros;
  Index fan_in = 1;
  Place place = Place::hidden;
};

/// A checked spec, worked out into layers. Both backends build from it, so they agree on every
/// name, shape and first weight.
struct Plan {
  explicit Plan(NetworkSpec wanted);

  NetworkSpec spec;
  Index frame_width = 0;
  std::vector<PlannedInput> inputs;
  /// These take the inputs' outputs side by side. The last gives the network's.
  std::vector<PlannedLayer> trunk;
  std::vector<PlannedParameter> parameters;
  std::vector<PlannedParameter> buffers;
  Index state_size = 0;
  /// A part that only the torch backend can run, and what could replace it; empty without one.
  std::string needs_torch;
  std::string dense_alternative;

  Index row_width() const { return frame_width * spec.history; }
  /// These two leave out what is inside the user's modules. The second is for one row.
  double weight_count() const;
  double activation_count() const;
  /// Whether the rows are the first layer's input as they stand.
  bool plain_input() const;

  /// Writes a field of `rows` as its first layer takes it.
  void encode(const PlannedInput& input, ConstMatrixView rows, MatrixView out) const;
  Weights initial_weights(std::uint64_t seed) const;
};

}  // namespace tandem::detail
