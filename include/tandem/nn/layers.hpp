#pragma once

#include <any>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/fields.hpp"
#include "tandem/core/matrix.hpp"
#include "tandem/math/activation.hpp"

namespace tandem {

/// A recipe for the user's own module. `torch_module` makes one.
struct CustomModule {
  static constexpr std::string_view kind = "network";
  static constexpr std::string_view shorthand = "name";

  std::string name{};
  /// Whatever the backend needs to build it.
  std::any factory{};

  void fields(Fields& table);
};

/// A layer of an embedder: linear, or with a `kernel` an unpadded convolution, or a `module`.
struct Layer {
  static constexpr std::string_view shorthand = "size";

  /// Units, channels, or the width of the module's flattened output.
  Index size = 0;
  std::optional<Index> kernel{};
  Index stride = 1;
  std::optional<CustomModule> module{};

  void fields(Fields& table);
};

/// A named list of layers: linear ones for a vector, and convolutions for an image.
enum class Scheme : std::uint8_t { empty, shallow, medium, deep };
constexpr std::array<std::string_view, 4> names_of(Scheme /*scheme*/) {
  return {"empty", "shallow", "medium", "deep"};
}

/// What one observation field goes through before the fields are joined: clip(x / rescale -
/// offset), then the layers, each followed by any batch norm, the activation and any dropout.
struct Embedder {
  static constexpr std::string_view shorthand = "scheme";

  std::optional<Scheme> scheme{};
  std::vector<Layer> layers{};
  std::optional<double> rescale{};
  double offset = 0;
  std::optional<double> clip_low{};
  std::optional<double> clip_high{};
  std::optional<Activation> activation{};
  bool batch_norm = false;
  double dropout = 0;

  void fields(Fields& table);
};

enum class Cell : std::uint8_t { lstm, gru };
constexpr std::array<std::string_view, 2> names_of(Cell /*cell*/) { return {"lstm", "gru"}; }

/// A recurrent layer between the hidden layers and the last.
struct Recurrence {
  static constexpr std::string_view shorthand = "type";

  Cell type = Cell::lstm;
  Index size = 64;

  void fields(Fields& table);
};

namespace detail {
inline constexpr Range a_width = Range::between(1, 1U << 20U);
}

}  // namespace tandem
