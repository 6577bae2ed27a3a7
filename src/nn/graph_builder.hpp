#pragma once

#include <string>

#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

/// What follows a layer's own arithmetic, in this order.
struct LayerStyle {
  bool batch_norm = false;
  bool layer_norm = false;
  Activation activation = Activation::identity;
  double dropout = 0;
};

/// Adds operations, with their parameters, to a plan. A value is the index of its node.
class GraphBuilder {
 public:
  using Value = std::size_t;
  using Place = PlannedParameter::Place;

  explicit GraphBuilder(Plan& plan) : plan_(plan) {}

  Plan& plan() const { return plan_; }
  /// It lives until the next node is added.
  const Node& operator[](Value value) const { return plan_.nodes[value]; }

  Value add(Operation operation, std::vector<Value> inputs, Shape shape, Form form = Form::flat);
  Value flatten(Value value);
  /// Flattens each of them first.
  Value join(std::vector<Value> values);
  Value linear(const std::string& name, Value value, Index units, Place place = Place::hidden);
  Value recur(const std::string& name, Value value, const Recurrence& recurrence);

  /// A whole layer. One with residual blocks of convolutions leaves its activation to the next
  /// layer's blocks if `blocks_follow`.
  Value layer(const std::string& name, Value value, const Layer& layer, const LayerStyle& style,
              bool blocks_follow = false);
  /// As PyTorch's `TransformerEncoderLayer` with `norm_first`.
  Value transformer_layer(const std::string& name, Value list, Value presence, Index heads,
                          Activation activation);

 private:
  Value add_alike(Operation operation, std::vector<Value> inputs);
  op::Affine add_weights(const std::string& prefix, Shape shape, Place place);
  op::Affine add_gains(const std::string& name, Index units);
  Value linear_of(const std::string& prefix, Value value, Index units, Place place);
  Value activate(Value value, Activation activation);
  Value layer_norm(const std::string& name, Value value);
  Value normalize(const std::string& layer, Value value, const LayerStyle& style);
  Value convolve(const std::string& name, Value image, const Layer& layer, Place place);
  Value pool(const std::string& name, Value image, const Pooling& pooling);
  Value feed_forward(const std::string& name, const std::string& norm, Value value,
                     Activation activation);
  Value convolution_block(const std::string& name, Value image, Index kernel,
                          const LayerStyle& style);

  Plan& plan_;
};

}  // namespace tandem::detail
