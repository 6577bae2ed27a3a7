#pragma once

// What a network is made of. Every executor visits `Operation` with an overload for each
// alternative and no default, so it does not compile until it handles a new one.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tandem/math/detail/window.hpp"
#include "tandem/nn/layers.hpp"

namespace tandem::detail {
namespace op {

/// A weight and its bias, as indices into `Plan::parameters`.
struct Affine {
  std::size_t weight = 0;
  std::size_t bias = 0;
};

/// One of `Plan::inputs`, as flat floats.
struct Encode {
  std::size_t input = 0;
};
/// For each place in a list of entities: 1 if its row, before any rescaling, is not all zeros.
struct Presence {
  std::size_t input = 0;
};
/// A critic's second input.
struct Actions {};
/// The same numbers, in row-major order, in the node's shape.
struct Reshape {};
/// Flat values, side by side.
struct Join {};
/// Applies to a flat value, or to each entity of a list.
struct Linear {
  Affine parameters;
};
struct Convolution {
  Affine parameters;
  Window window;
};
struct Pool {
  PoolType type;
  Window window;
};
/// Takes a list and its presence. An empty list gives zeros.
struct PoolEntities {
  PoolType type;
};
/// Scaled dot-product attention. It takes a list in which each entity has its queries, keys and
/// values side by side, and the list's presence. What it gives for an absent entity is only finite.
struct Attend {
  Index heads;
};
struct Activate {
  Activation activation;
};
/// Over a flat value, or over each entity of a list.
struct LayerNorm {
  Affine parameters;
};
/// Its input is always a layer's own output, so a shipped policy can fold it into that layer.
struct BatchNorm {
  static constexpr double momentum = 0.1;

  Affine parameters;
  /// Indices into `Plan::buffers`.
  std::size_t mean;
  std::size_t variance;
};
struct Dropout {
  double share;
};
/// A residual block's input, and then its branch.
struct Add {};
/// A cell over sequences, with its gates in PyTorch's order. MinGRU's are the update gate and the
/// candidate, and it has no weights for its state.
struct Recur {
  Cell cell;
  Affine of_input;
  std::optional<Affine> of_state;
};
/// The user's own. Its inputs are the features and any actions.
struct Module {
  std::string name;
  CustomModule recipe;
  /// The shape that its factory is told.
  Shape input;
};

}  // namespace op

using Operation =
    std::variant<op::Encode, op::Presence, op::Actions, op::Reshape, op::Join, op::Linear,
                 op::Convolution, op::Pool, op::PoolEntities, op::Attend, op::Activate,
                 op::LayerNorm, op::BatchNorm, op::Dropout, op::Add, op::Recur, op::Module>;

/// What the axes of a sample's shape are.
enum class Form : std::uint8_t {
  /// [features]
  flat,
  /// [channels, length] or [channels, height, width]
  image,
  /// [frames, entities, features]
  list,
};

/// An operation, and the one value that it gives for each sample.
struct Node {
  Operation operation;
  /// Earlier nodes.
  std::vector<std::size_t> inputs{};
  Shape shape{};
  Form form = Form::flat;
  /// How many later nodes take its value.
  int readers = 0;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }
  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(operation);
  }

  Index size() const { return element_count(shape); }
  /// The numbers at each pixel or entity, and how many of those there are.
  Index channels() const { return form == Form::image ? shape.front() : shape.back(); }
  Index positions() const { return size() / channels(); }
};

}  // namespace tandem::detail
