#include <limits>

#include "export/onnx_distribution.hpp"
#include "export/onnx_network.hpp"
#include "io/files.hpp"
#include "models/beta_head.hpp"
#include "policy/policy_data.hpp"
#include "tandem/export/export.hpp"

namespace tandem {
namespace detail {
namespace {

/// Writes what is around the network: the inputs, the state and the choice of the action.
class OnnxWriter {
 public:
  explicit OnnxWriter(const PolicyData& policy)
      : policy_(policy), plan_(policy.spec.network_spec()) {}

  std::string write(const std::string& environment, const OnnxOptions& options) {
    declare();
    std::vector<Value> fields(plan_.inputs.size());
    for (std::size_t i = 0; i < fields.size(); ++i)
      fields[i] =
          frames_of(plan_.inputs[i], with_channels_first(plan_.inputs[i], observations_[i]));
    const auto [outputs, state] =
        write_onnx_network(graph_, plan_, policy_.weights, fields,
                           plan_.state_size > 0 ? recall(plan_.state_size) : "");
    kept_.insert(kept_.end(), state.begin(), state.end());

    Index first = 0;
    for (std::size_t i = 0; i < actions_.size(); ++i) {
      const Field& field = policy_.shipped.action.fields()[i];
      std::vector<Head> heads(field.size());
      for (Head& head : heads) head = policy_.heads[first++];
      graph_.output(actions_[i], type_of(field), field.shape, decide(heads, outputs));
    }
    if (state_size_ > 0)
      graph_.output(next_state_, Type::float32, {state_size_}, graph_.join(kept_));
    if (options.distribution) write_onnx_distribution(graph_, policy_, outputs, mask_);
    return graph_.model({{"environment", environment}});
  }

 private:
  using Value = OnnxGraph::Value;
  using Type = OnnxGraph::Type;

  static Type type_of(const Field& field) {
    return std::array{Type::float32, Type::int64, Type::boolean, Type::uint8}.at(
        static_cast<std::size_t>(field.kind));
  }

  const Field& as_given(const PlannedInput& input) const {
    return policy_.shipped.observation.find(input.field.name).first;
  }

  Value with_channels_first(const PlannedInput& input, const Value& given) {
    const Space& space = policy_.shipped.observation;
    const Field& field = as_given(input);
    if (space.channels() != Channels::last || !has_channels(space, field)) return given;
    const std::vector<Index> order = field.shape.size() == 3 ? std::vector<Index>{0, 3, 1, 2}
                                                             : std::vector<Index>{0, 1, 4, 2, 3};
    return graph_.add("Transpose", {given}, {{.name = "perm", .values = order}});
  }

  /// The user's names are claimed before any of ours.
  void declare() {
    const Index history = policy_.spec.history;
    state_size_ = plan_.state_size + (history > 1 ? 1 : 0);
    for (const PlannedInput& input : plan_.inputs) {
      const Field& field = as_given(input);
      graph_.input(
          observations_.emplace_back(graph_.claim(field.name.empty() ? "observation" : field.name)),
          type_of(field), field.shape);
      state_size_ += input.size / history * (history - 1);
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

  Value normalize(const PlannedInput& input, const Value& frame) {
    const auto [means, scales] =
        policy_.standardizer.of(policy_.spec.environment.observation, input.field.name);
    const Value centred = graph_.add("Sub", {frame, graph_.floats(means)});
    return graph_.clip(graph_.add("Mul", {centred, graph_.floats(scales)}), -normalized_limit,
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

  Value frames_of(const PlannedInput& input, const Value& given) {
    const Field& field = input.field;
    Value value = graph_.add(
        "Flatten", {field.kind == Kind::real ? given : graph_.cast(given, Type::float32)});
    if (field.kind == Kind::real && policy_.spec.normalized) value = normalize(input, value);
    if (field.kind == Kind::integer) value = one_hot(field, value);
    return policy_.spec.history > 1 ? stack(value, input.size / policy_.spec.history) : value;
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

  /// As `BetaHead::mode`, but within [-1, 1].
  Value beta_mode(const std::vector<Head>& heads, const Value& outputs) {
    const Value pairs =
        graph_.reshape(graph_.columns(outputs, heads.front().first, 2 * std::ssize(heads)),
                       {std::ssize(heads), 2});
    const Value greater = graph_.add("ReduceMax", {pairs}, {{.name = "axes", .values = {2}}});
    const Value least = graph_.scalar(BetaHead::least_output);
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

std::vector<std::byte> export_onnx(const Policy& policy) { return export_onnx(policy, {}); }

std::vector<std::byte> export_onnx(const Policy& policy, const OnnxOptions& options) {
  const std::string model =
      detail::OnnxWriter(detail::data_of(policy)).write(policy.environment(), options);
  const auto bytes = detail::bytes_of(model);
  return {bytes.begin(), bytes.end()};
}

}  // namespace tandem
