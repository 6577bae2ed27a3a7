#include "export/onnx_network.hpp"

#include <cmath>
#include <numbers>

namespace tandem::detail {
namespace {

/// Every value has its node's shape, after the batch.
class OnnxNetworkWriter {
 public:
  using Value = OnnxGraph::Value;

  OnnxNetworkWriter(OnnxGraph& graph, const Plan& plan, const Weights& weights,
                    const std::vector<Value>& fields, const Value& state)
      : graph_(graph), plan_(plan), weights_(weights), fields_(fields), state_(state) {}

  OnnxPass write() {
    for (const Node& each : plan_.nodes) values_.push_back(std::visit(*this, each.operation));
    return {values_.back(), next_state_};
  }

  Value operator()(const op::Encode& encode) {
    const PlannedInput& field = plan_.inputs[encode.input];
    Value value = fields_[encode.input];
    if (field.rescale != 1) value = with("Div", value, field.rescale);
    if (field.shift != 0) value = with("Sub", value, field.shift);
    return field.clips() ? graph_.clip(value, field.low, field.high) : value;
  }
  Value operator()(const op::Presence& presence) {
    const Index features = plan_.inputs[presence.input].field.shape.back();
    const Value sizes =
        graph_.add("Abs", {graph_.reshape(fields_[presence.input], {node().size(), features})});
    return graph_.add("Sign", {greatest(sizes)});
  }
  Value operator()(const op::Actions& /*actions*/) const {
    refuse("a policy's network takes no actions");
  }
  Value operator()(const op::Reshape& /*reshape*/) { return graph_.reshape(input(), node().shape); }
  Value operator()(const op::Join& /*join*/) {
    std::vector<Value> parts(node().inputs.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = input(i);
    return graph_.join(parts);
  }
  Value operator()(const op::Linear& layer) {
    if (node().form == Form::flat) return linear(input(), layer.parameters);
    const Value product = graph_.add(
        "MatMul", {input(), graph_.add("Transpose", {parameter(layer.parameters.weight)})});
    return graph_.add("Add", {product, parameter(layer.parameters.bias)});
  }
  Value operator()(const op::Convolution& layer) {
    return graph_.add(
        "Conv", {input(), parameter(layer.parameters.weight), parameter(layer.parameters.bias)},
        attributes_of(layer.window));
  }
  Value operator()(const op::Pool& pool) {
    std::vector<OnnxGraph::Attribute> attributes = attributes_of(pool.window);
    if (pool.type == PoolType::max) return graph_.add("MaxPool", {input()}, attributes);
    attributes.push_back({"count_include_pad", 1});
    return graph_.add("AveragePool", {input()}, attributes);
  }
  Value operator()(const op::PoolEntities& pool) {
    const Shape& list = plan_.nodes[node().inputs[0]].shape;
    const Value present = graph_.reshape(input(1), {list[0], list[1], 1});
    const auto sum = [&](const Value& value) {
      return graph_.add("ReduceSum", {value, graph_.integers({2})}, {{"keepdims", 0}});
    };
    const Value pooled =
        pool.type == PoolType::max
            ? graph_.add("Mul", {greatest(masked(input(), present)), greatest(present)})
            : graph_.add("Div", {sum(graph_.add("Mul", {input(), present})),
                                 with("Max", sum(present), 1)});
    return graph_.reshape(pooled, node().shape);
  }
  Value operator()(const op::Attend& attend) {
    const Shape& shape = node().shape;
    const Index size = shape[2] / attend.heads;
    const auto permuted = [&](const Value& value, std::vector<Index> axes) {
      return graph_.add("Transpose", {value}, {{.name = "perm", .values = std::move(axes)}});
    };
    const auto by_head = [&](Index part, std::vector<Index> axes) {
      const Value own =
          graph_.add("Slice", {input(), graph_.integers({part * shape[2]}),
                               graph_.integers({(part + 1) * shape[2]}), graph_.integers({3})});
      return permuted(graph_.reshape(own, {shape[0], shape[1], attend.heads, size}),
                      std::move(axes));
    };
    const std::vector<Index> heads_first{0, 1, 3, 2, 4};
    Value scores = graph_.add("MatMul", {by_head(0, heads_first), by_head(1, {0, 1, 3, 4, 2})});
    scores = masked(with("Div", scores, std::sqrt(static_cast<float>(size))),
                    graph_.reshape(input(1), {shape[0], 1, 1, shape[1]}));
    const Value mixed =
        graph_.add("MatMul", {graph_.add("Softmax", {scores}), by_head(2, heads_first)});
    return graph_.reshape(permuted(mixed, heads_first), shape);
  }
  Value operator()(const op::Activate& activate) {
    switch (activate.activation) {
      case Activation::identity:
        break;
      case Activation::relu:
        return graph_.add("Relu", {input()});
      case Activation::tanh:
        return graph_.add("Tanh", {input()});
      case Activation::elu:
        return graph_.add("Elu", {input()});
      case Activation::silu:
        return graph_.add("Mul", {input(), graph_.add("Sigmoid", {input()})});
      case Activation::gelu:
        const Value error = graph_.add("Erf", {with("Div", input(), std::numbers::sqrt2_v<float>)});
        return with("Mul", graph_.add("Mul", {input(), with("Add", error, 1)}), 0.5F);
    }
    return input();
  }
  // ONNX's normalisations default to our epsilon, which is PyTorch's.
  Value operator()(const op::LayerNorm& norm) {
    return graph_.add("LayerNormalization", {input(), parameter(norm.parameters.weight),
                                             parameter(norm.parameters.bias)});
  }
  Value operator()(const op::BatchNorm& norm) {
    return graph_.add("BatchNormalization",
                      {input(), parameter(norm.parameters.weight), parameter(norm.parameters.bias),
                       constant(plan_.buffers[norm.mean]), constant(plan_.buffers[norm.variance])});
  }
  Value operator()(const op::Dropout& /*dropout*/) const { return input(); }
  Value operator()(const op::Add& /*add*/) { return graph_.add("Add", {input(0), input(1)}); }

  Value operator()(const op::Recur& recur) {
    const auto part = [&, units = node().size()](const Value& whole, Index index) {
      return graph_.columns(whole, index * units, units);
    };
    const Value hidden = part(state_, 0);
    const Value of_input = linear(input(), recur.of_input);
    const Value of_state = recur.of_state ? linear(hidden, *recur.of_state) : "";
    const Value both = recur.of_state ? graph_.add("Add", {of_input, of_state}) : of_input;
    const auto gated = [&](Index gate, const Value& through) {
      return graph_.add("Mul", {graph_.add("Sigmoid", {part(both, gate)}), through});
    };
    const auto blend = [&](Index gate, const Value& closed, const Value& open) {
      return graph_.add("Add", {closed, gated(gate, graph_.add("Sub", {open, closed}))});
    };
    switch (recur.cell) {
      case Cell::mingru:
        next_state_ = {blend(0, hidden, part(of_input, 1))};
        break;
      case Cell::gru:
        next_state_ = {blend(1,
                             graph_.add("Tanh", {graph_.add("Add", {part(of_input, 2),
                                                                    gated(0, part(of_state, 2))})}),
                             hidden)};
        break;
      case Cell::lstm:
        const Value memory = graph_.add(
            "Add", {gated(1, part(state_, 1)), gated(0, graph_.add("Tanh", {part(both, 2)}))});
        next_state_ = {gated(3, graph_.add("Tanh", {memory})), memory};
    }
    return next_state_.front();
  }

  Value operator()(const op::Module& module) const {
    refuse("ONNX cannot hold the module '", module.recipe.name,
           "', whose code Tandem does not know; load the policy's weights into the same module in "
           "PyTorch, and export that");
  }

 private:
  const Node& node() const { return plan_.nodes[values_.size()]; }
  const Value& input(std::size_t which = 0) const { return values_[node().inputs[which]]; }

  Value constant(const PlannedParameter& planned) {
    return graph_.floats(weights_.at(planned.name).values, planned.shape);
  }
  Value parameter(std::size_t index) { return constant(plan_.parameters[index]); }
  Value with(std::string_view operation, const Value& value, float number) {
    return graph_.add(operation, {value, graph_.scalar(number)});
  }
  Value linear(const Value& value, const op::Affine& own) {
    return graph_.add("Gemm", {value, parameter(own.weight), parameter(own.bias)}, {{"transB", 1}});
  }
  /// Finite, so that an empty list gives no NaN.
  Value masked(const Value& value, const Value& present) {
    return graph_.add(
        "Where", {graph_.cast(present, OnnxGraph::Type::boolean), value, graph_.scalar(-1e30F)});
  }
  /// Along the second axis after the batch.
  Value greatest(const Value& value) {
    return graph_.add("ReduceMax", {value}, {{.name = "axes", .values = {2}}, {"keepdims", 0}});
  }

  std::vector<OnnxGraph::Attribute> attributes_of(const Window& window) const {
    const auto list = [&](std::initializer_list<Index Window::Axis::*> members) {
      std::vector<Index> values;
      for (const auto member : members) {
        if (node().shape.size() == 3) values.push_back(window.down.*member);
        values.push_back(window.across.*member);
      }
      return values;
    };
    return {{.name = "kernel_shape", .values = list({&Window::Axis::kernel})},
            {.name = "strides", .values = list({&Window::Axis::stride})},
            {.name = "pads", .values = list({&Window::Axis::before, &Window::Axis::after})}};
  }

  OnnxGraph& graph_;
  const Plan& plan_;
  const Weights& weights_;
  const std::vector<Value>& fields_;
  const Value& state_;
  std::vector<Value> values_;  // Of the nodes so far.
  std::vector<Value> next_state_;
};

}  // namespace

OnnxPass write_onnx_network(OnnxGraph& graph, const Plan& plan, const Weights& weights,
                            const std::vector<OnnxGraph::Value>& fields,
                            const OnnxGraph::Value& state) {
  return OnnxNetworkWriter(graph, plan, weights, fields, state).write();
}

}  // namespace tandem::detail
