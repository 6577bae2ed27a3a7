#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/fields.hpp"
#include "tandem/core/space.hpp"
#include "tandem/nn/layers.hpp"

namespace tandem {

/// How weights start. Biases start at 0, except under `fan_in`.
enum class Initializer : std::uint8_t {
  /// PyTorch's default: weights and biases uniform within 1 / sqrt(inputs).
  fan_in,
  /// Uniform with variance 2 / (inputs + outputs).
  xavier,
  /// Uniform with variance 2 / inputs.
  he,
  /// Orthogonal rows or columns, times sqrt(2) in hidden layers.
  orthogonal,
};
constexpr std::array<std::string_view, 4> names_of(Initializer /*initializer*/) {
  return {"fan_in", "xavier", "he", "orthogonal"};
}

/// The inside of a network: an embedder for each observation field, their outputs joined, the
/// hidden layers, any recurrent layer, and the last layer. What is left unset takes the algorithm's
/// usual value, or without an algorithm relu, fan_in and 1.
struct NetworkOptions {
  std::vector<Index> hidden = {64, 64};
  std::optional<Activation> activation{};
  std::optional<Initializer> initializer{};
  std::optional<double> output_scale{};
  bool layer_norm = false;
  std::optional<CustomModule> module{};
  std::optional<Embedder> embedder{};
  std::map<std::string, Embedder> embedders{};
  Index action_layer = 0;
  std::optional<Recurrence> recurrent{};
  Index blocks = 0;

  void fields(Fields& table);
};

/// All that either backend needs to build a network.
struct NetworkSpec {
  Space observation{};
  /// The width of the last layer, which has no activation.
  Index outputs = 1;
  NetworkOptions options{};
  /// The width of a critic's second input.
  Index actions = 0;
  /// How many observations a row of input holds.
  Index history = 1;
  /// The bytes of action mask that follow each observation, and which the network skips.
  Index mask_size = 0;
  /// Fields of the observation that the network skips.
  std::vector<std::string> unseen{};
};

namespace detail {

struct NetworkDefaults {
  Activation activation = Activation::relu;
  Initializer initializer = Initializer::fan_in;
  double output_scale = 1;
};

/// The embedder that applies to a field.
Embedder embedder_of(const NetworkOptions& options, const std::string& field);

/// Fills in what `options` leaves unset.
void resolve(NetworkOptions& options, const NetworkDefaults& defaults = {});

}  // namespace detail
}  // namespace tandem
