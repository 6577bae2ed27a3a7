#include <limits>

#include "export/onnx_graph.hpp"
#include "io/files.hpp"
#include "models/families.hpp"
#include "policy/policy_data.hpp"
#include "tandem/export/export.hpp"

namespace tandem {
namespace detail {
namespace {

/// Written from the plan, since a row program has no convolutions. Every value is rows of floats.
class OnnxWriter {
 public:
  explicit OnnxWriter(const PolicyData& policy)
      : policy_(policy), plan_(policy.spec.network_spec()) {}

  std::string write(const std::string& environment) {
    declare();
    std::vector<Value> parts;
    parts.reserve(plan_.inputs.size());
    for (std::size_t i = 0; i < plan_.inputs.size(); ++i)
      parts.push_back(embed(plan_.inputs[i], observations_[i]));
    Value outputs = graph_.join(parts);
    for (const PlannedLayer& layer : plan_.trunk)
      outputs = layer.cell ? recur(layer, outputs) : apply(layer, outputs);

    Index first = 0;
    for (std::size_t i = 0; i < actions_.size(); ++i) {
      const Field& field = policy_.shipped.action.fields()[i];
      std::vector<Head> heads(field.size());
      for (Head& head : heads) head = policy_.heads[first++];
      graph_.output(actions_[i], type_of(field), field.shape, decide(heads, outputs));
    }
    if (state_size_ > 0)
      graph_.output(next_state_, Type::float32, {state_size_}, graph_.join(kept_));
    return graph_.model({{"environment", environment}});
  }

 private:
  using Value = OnnxGraph::Value;
  using Type = OnnxGraph::Type;

  static Type type_of(const Field& field) {
    return std::array{Type::float32, Type::int64, Type::boolean, Type::uint8}.at(
        static_cast<std::size_t>(field.kind));
  }

  /// The user's names are claimed before any of ours.
  void declare() {
    const Index history = policy_.spec.history;
    state_size_ = plan_.state_size + (history > 1 ? 1 : 0);
    for (const PlannedInput& input : plan_.inputs) {
      const Field& field = input.field;
      graph_.input(
          observations_.emplace_back(graph_.claim(field.name.empty() ? "observation" : field.name)),
          type_of(field), field.shape);
      state_size_ += element_count(input.shape) / history * (history - 1);
    }
    for (const Field& field : policy_.shipped.action.fields())
      actions_.push_back(graph_.claim(field.name.empty() ? "action" : field.name));
    if (policy_.shipped.masked)
      graph_.input(mask_ = graph_.claim("mask"), Type::boolean, {policy_.shipped.mask_size()});
    if (state_size_ == 0) return;
    graph_.input(state_ = graph_.claim("state"), Type::float32, {state_size_});
    next_state_ = graph_.claim("next_state");
    if (history == 1) return;
    const Value flag = recall(1);
    started_ = graph_.cast(flag, Type::boolean);
    kept_.push_back(graph_.add("Max", {flag, graph_.scalar(1)}));
  }

  /// The state is read in the order in which the next one is kept.
  Value recall(Index count) {
    return graph_.columns(state_, std::exchange(recalled_, recalled_ + count), count);
  }

  Value weight(const std::string& name) {
    const ArrayData& data = policy_.weights.at(name);
    return graph_.floats(data.values, data.shape);
  }

  Value clip(const Value& value, float low, float high) {
    return graph_.add("Clip", {value, graph_.scalar(low), graph_.scalar(high)});
  }

  Value normalize(const PlannedInput& input, const Value& frame) {
    const auto [means, scales] =
        policy_.standardizer.of(policy_.spec.environment.observation, input.field.name);
    const Value centred = graph_.add("Sub", {frame, graph_.floats(means)});
    return clip(graph_.add("Mul", {centred, graph_.floats(scales)}), -normalized_limit,
                normalized_limit);
  }

  Value one_hot(const Field& field, const Value& frame) {
    std::vector<Index> elements;
    std::vector<float> choices;
    for (Index i = 0; i < field.size(); ++i) {
      elements.insert(elements.end(), field.choices(i), i);
      for (Index choice = 0; choice < field.choices(i); ++choice)
        choices.push_back(field.low(i) + static_cast<float>(choice));
    }
    return graph_.cast(graph_.add("Equal", {graph_.pick(frame, elements), graph_.floats(choices)}),
                       Type::float32);
  }

  /// At an episode's start, the newest frame stands for all before it.
  Value stack(const Value& frame, Index width) {
    const Index older = policy_.spec.history - 1;
    const Value repeated = graph_.add("Tile", {frame, graph_.integers({1, older})});
    Value frames =
        graph_.join({graph_.add("Where", {started_, recall(older * width), repeated}), frame});
    kept_.push_back(graph_.columns(frames, width, older * width));
    return frames;
  }

  Value embed(const PlannedInput& input, const Value& given) {
    const Field& field = input.field;
    Value value = graph_.add(
        "Flatten", {field.kind == Kind::real ? given : graph_.cast(given, Type::float32)});
    if (field.kind == Kind::real && policy_.spec.normalized) value = normalize(input, value);
    if (field.kind == Kind::integer) value = one_hot(field, value);
    if (policy_.spec.history > 1)
      value = stack(value, element_count(input.shape) / policy_.spec.history);
    if (input.rescale != 1) value = graph_.add("Div", {value, graph_.scalar(input.rescale)});
    if (input.shift != 0) value = graph_.add("Sub", {value, graph_.scalar(input.shift)});
    if (input.clips()) value = clip(value, input.low, input.high);
    for (const PlannedLayer& layer : input.layers) value = apply(layer, value);
    return value;
  }

  Value linear(const Value& value, const std::string& weights, const std::string& bias) {
    return graph_.add("Gemm", {value, weight(weights), weight(bias)}, {{"transB", 1}});
  }

  /// ONNX's normalisations default to our epsilon, which is PyTorch's.
  Value apply(const PlannedLayer& layer, Value value) {
    if (layer.module)
      refuse("ONNX cannot hold the module '", layer.module->name,
             "', whose code Tandem does not know; load the "
             "policy's weights into the same module in PyTorch, and export that");
    const auto part = [&](const char* suffix) { return weight(layer.name + suffix); };
    if (layer.kernel > 0) {
      value =
          graph_.add("Conv", {graph_.reshape(value, layer.input), part(".weight"), part(".bias")},
                     {{.name = "strides", .values = {layer.stride, layer.stride}}});
    } else {
      value = linear(value, layer.name + ".weight", layer.name + ".bias");
    }
    if (layer.batch_norm)
      value =
          graph_.add("BatchNormalization", {value, part(".norm.weight"), part(".norm.bias"),
                                            part(".norm.running_mean"), part(".norm.running_var")});
    if (layer.layer_norm)
      value = graph_.add("LayerNormalization", {value, part(".norm.weight"), part(".norm.bias")});
    if (layer.activation != Activation::identity)
      value = graph_.add(
          std::array{"", "Relu", "Tanh", "Elu"}.at(static_cast<std::size_t>(layer.activation)),
          {value});
    return layer.kernel > 0 ? graph_.add("Flatten", {value}) : value;
  }

  Value recur(const PlannedLayer& layer, const Value& value) {
    const Index units = layer.outputs();
    const Value hidden = recall(units);
    const Value of_input = linear(value, layer.name + ".weight_ih_l0", layer.name + ".bias_ih_l0");
    const Value of_hidden =
        linear(hidden, layer.name + ".weight_hh_l0", layer.name + ".bias_hh_l0");
    const Value both = graph_.add("Add", {of_input, of_hidden});
    const auto part = [&](const Value& gates, Index index) {
      return graph_.columns(gates, index * units, units);
    };
    const auto gated = [&](Index gate, const Value& through) {
      return graph_.add("Mul", {graph_.add("Sigmoid", {part(both, gate)}), through});
    };
    if (layer.cell == Cell::gru) {
      const Value fresh = graph_.add(
          "Tanh", {graph_.add("Add", {part(of_input, 2), gated(0, part(of_hidden, 2))})});
      return kept_.emplace_back(
          graph_.add("Add", {fresh, gated(1, graph_.add("Sub", {hidden, fresh}))}));
    }
    const Value cell =
        graph_.add("Add", {gated(1, recall(units)), gated(0, graph_.add("Tanh", {part(both, 2)}))});
    Value next = gated(3, graph_.add("Tanh", {cell}));
    kept_.insert(kept_.end(), {next, cell});
    return next;
  }

  /// Elements with fewer choices repeat their first, and of equals the first is chosen.
  Value choose(const std::vector<Head>& heads, const Value& outputs) {
    const Index width = heads.back().first + heads.back().width - heads.front().first;
    Value logits = graph_.columns(outputs, heads.front().first, width);
    if (heads.front().mask_width > 0)
      logits = graph_.add("Where", {graph_.columns(mask_, heads.front().mask_first, width), logits,
                                    graph_.scalar(-std::numeric_limits<float>::infinity())});
    const Index most = std::ranges::max(heads, {}, &Head::width).width;
    std::vector<Index> table;
    for (const Head& head : heads) {
      for (Index i = 0; i < most; ++i)
        table.push_back(head.first - heads.front().first + (i < head.width ? i : 0));
    }
    const Value best = graph_.add("ArgMax", {graph_.pick(logits, table, {std::ssize(heads), most})},
                                  {{"axis", 2}, {"keepdims", 0}});
    return graph_.cast(best, Type::float32);
  }

  /// As `BetaFamily::mode`, but within [-1, 1].
  Value beta_mode(const std::vector<Head>& heads, const Value& outputs) {
    const Value pairs =
        graph_.reshape(graph_.columns(outputs, heads.front().first, 2 * std::ssize(heads)),
                       {std::ssize(heads), 2});
    const Value greater = graph_.add("ReduceMax", {pairs}, {{.name = "axes", .values = {2}}});
    const Value least = graph_.scalar(BetaFamily::least_output);
    const Value raised = graph_.add("Add", {graph_.add("Sub", {pairs, greater}), least});
    const Value both = graph_.add(
        "Softplus", {graph_.add("Where", {graph_.add("Less", {greater, least}), raised, pairs})});
    const auto combined = [&](float sign) {
      return graph_.add("MatMul", {both, graph_.floats(std::array{1.0F, sign}, {2, 1})});
    };
    return graph_.add("Flatten", {graph_.add("Div", {combined(-1), combined(1)})});
  }

  Value decide(const std::vector<Head>& heads, const Value& outputs) {
    const auto each = [&](const auto& number_of) {
      std::vector<float> numbers(heads.size());
      std::ranges::transform(heads, numbers.begin(), number_of);
      return graph_.floats(numbers);
    };
    const Value low = each(std::mem_fn(&Head::low));
    const Decoding decoding = heads.front().decoding;
    if (decoding == Decoding::categorical) return graph_.add("Add", {choose(heads, outputs), low});

    Value value = decoding == Decoding::beta
                      ? beta_mode(heads, outputs)
                      : graph_.columns(outputs, heads.front().first, std::ssize(heads));
    if (decoding == Decoding::bernoulli) {
      value = graph_.cast(graph_.add("Greater", {value, graph_.scalar(0)}), Type::float32);
    } else if (decoding != Decoding::gaussian) {
      if (decoding != Decoding::beta) value = graph_.add("Tanh", {value});
      value = graph_.add(
          "Mul", {value, each([](const Head& head) { return head.high / 2 - head.low / 2; })});
      value = graph_.add(
          "Add", {value, each([](const Head& head) { return head.high / 2 + head.low / 2; })});
    }
    return graph_.add("Min", {graph_.add("Max", {value, low}), each(std::mem_fn(&Head::high))});
  }

  const PolicyData& policy_;
  Plan plan_;
  OnnxGraph graph_;
  std::vector<std::string> observations_;
  std::vector<std::string> actions_;
  std::string mask_;

  // The state is whether the episode has started and each field's older frames, given a history,
  // and then what a recurrent layer keeps.
  std::string state_;
  std::string next_state_;
  Index state_size_ = 0;
  Index recalled_ = 0;
  Value started_;
  std::vector<Value> kept_;
};

}  // namespace
}  // namespace detail

std::vector<std::byte> export_onnx(const Policy& policy) {
  const std::string model = detail::OnnxWriter(detail::data_of(policy)).write(policy.environment());
  const auto bytes = detail::bytes_of(model);
  return {bytes.begin(), bytes.end()};
}

}  // namespace tandem
