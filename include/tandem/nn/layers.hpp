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

/// The zeros at each end of each axis of an image: a number, or `Padding::same()`.
struct Padding {
  static constexpr std::string_view word = "same";

  Padding() = default;
  Padding(Index zeros) : number(zeros) {}
  /// As many as make each axis come out as its length over the stride, rounded up. An odd zero
  /// goes at the end.
  static Padding same() {
    Padding made;
    made.number.reset();
    return made;
  }

  /// Unset for `same`.
  std::optional<Index> number = 0;

  bool operator==(const Padding&) const = default;
};

enum class PoolType : std::uint8_t { max, average };
constexpr std::array<std::string_view, 2> names_of(PoolType /*type*/) { return {"max", "average"}; }

/// Pools each channel of an image. As in PyTorch, padding counts as zeros in an average and is left
/// out of a maximum.
struct Pooling {
  static constexpr std::string_view shorthand = "kernel";

  PoolType type = PoolType::max;
  /// Unset: the whole image.
  std::optional<Index> kernel{};
  /// Unset: the kernel.
  std::optional<Index> stride{};
  Padding padding{};

  void fields(Fields& table);
};

/// A layer of an embedder: linear, or with a `kernel` a convolution, or a `module`, or a `pool`
/// alone.
struct Layer {
  static constexpr std::string_view shorthand = "size";

  /// Units, channels, or the width of the module's flattened output.
  Index size = 0;
  std::optional<Index> kernel{};
  Index stride = 1;
  std::optional<CustomModule> module{};
  Padding padding{};
  std::optional<Pooling> pool{};
  /// Residual blocks, which take the place of the layer's activation: IMPALA's after a convolution,
  /// and pre-norm ones after a linear layer.
  Index blocks = 0;

  void fields(Fields& table);
};

/// A named list of layers: linear ones for a vector, and convolutions for an image.
enum class Scheme : std::uint8_t { empty, shallow, medium, deep, impala };
constexpr std::array<std::string_view, 5> names_of(Scheme /*scheme*/) {
  return {"empty", "shallow", "medium", "deep", "impala"};
}

/// Treats a field of [entities, features] as a list, in which a row of zeros is no entity. Each
/// entity goes through the embedder's layers, then any attention, and then the list is pooled.
struct Entities {
  static constexpr std::string_view shorthand = "pool";

  PoolType pool = PoolType::max;
  /// Pre-norm transformer layers.
  Index attention = 0;
  std::optional<Index> heads{};

  void fields(Fields& table);
};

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
  std::optional<Index> dimensions{};
  std::optional<Entities> entities{};

  void fields(Fields& table);
};

enum class Cell : std::uint8_t { lstm, gru, mingru };
constexpr std::array<std::string_view, 3> names_of(Cell /*cell*/) {
  return {"lstm", "gru", "mingru"};
}

/// A recurrent layer between the hidden layers and the last.
struct Recurrence {
  static constexpr std::string_view shorthand = "type";

  Cell type = Cell::lstm;
  Index size = 64;

  void fields(Fields& table);
};

namespace detail {
inline constexpr Range a_width = Range::between(1, 1U << 20U);
inline constexpr Range a_depth = Range::between(0, 64);
}  // namespace detail

}  // namespace tandem
