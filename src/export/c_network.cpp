#include "export/c_network.hpp"

#include <cmath>

#include "dense/placement.hpp"

namespace tandem::detail {
namespace {

/// In the order in which the helper `linear` reads them.
std::vector<float> in_groups(const FixedWeights& fixed) {
  std::vector<float> out;
  out.reserve(fixed.weight.size());
  for (Index first = 0, group = 16; first < fixed.outputs; first += group) {
    while (first + group > fixed.outputs) group /= 4;
    for (Index input = 0; input < fixed.inputs; ++input) {
      for (Index unit = first; unit < first + group; ++unit)
        out.push_back(fixed.weight[unit * fixed.inputs + input]);
    }
  }
  return out;
}

/// The arguments that place a window over the output pixel `i`.
std::string window_arguments(const Window& window) {
  const auto& [channels, down, across] = window;
  return text(down.input, ", ", across.input, ", ", channels, ", i / ", across.output, " * ",
              down.stride, " - ", down.before, ", i % ", across.output, " * ", across.stride, " - ",
              across.before, ", ", down.kernel, ", ", across.kernel);
}

class CStepWriter {
 public:
  CStepWriter(const PolicyData& policy, CSource& source, const RowProgram::Step& step)
      : policy_(policy), plan_(policy.program->plan()), source_(source), step_(step) {}

  void operator()(const op::Encode& encode) const {
    const PlannedInput& input = plan_.inputs[encode.input];
    const Field& field = input.field;
    const std::string bounds = field.kind == Kind::integer ? source_.bounds_of(field) : "";
    each_frame(field, [&](const std::string& place, const std::string& values) {
      if (field.kind == Kind::integer) {
        source_.run("one_hot", place, values, field.size(), bounds);
      } else {
        source_.copy(place, values, field.size());
      }
    });
    if (!input.transforms()) return;
    source_.run("rescale", at(step_.to), step_.size, c_float(input.rescale), c_float(input.shift),
                c_float(input.low), c_float(input.high));
  }
  void operator()(const op::Presence& presence) const {
    const Field& field = plan_.inputs[presence.input].field;
    each_frame(field, [&](const std::string& place, const std::string& values) {
      source_.run("presence", place, values, field.shape[0], field.shape[1]);
    });
  }
  void operator()(const op::Reshape& /*reshape*/) const {
    const Turn turn(input(), *step_.node);
    if (step_.from != step_.to)
      source_.run("transpose", at(step_.to), at(step_.from), turn.rows, turn.columns);
  }
  void operator()(const op::Linear& layer) const {
    repeat(step_.positions, linear(layer.parameters, each(step_.to, step_.weights.outputs),
                                   each(step_.from, step_.weights.inputs)));
    activate(step_.activation);
  }
  void operator()(const op::Convolution& layer) const {
    source_.line("for (i = 0; i < ", step_.positions, "; ++i) {");
    source_.line(
        "  ", source_.call("patch", at(step_.room), at(step_.from), window_arguments(layer.window)),
        ";");
    source_.line(
        "  ", linear(layer.parameters, each(step_.to, step_.weights.outputs), at(step_.room)), ";");
    source_.line("}");
    activate(step_.activation);
  }
  void operator()(const op::Pool& pool) const { write_pool(pool.type, pool.window, "0"); }
  void operator()(const op::PoolEntities& pool) const {
    write_pool(pool.type, window_over_entities(input()), at(step_.second));
  }
  void operator()(const op::Attend& attend) const {
    const Index entities = step_.node->shape[1];
    const Index width = step_.node->channels();
    const Index size = width / attend.heads;
    repeat(step_.node->shape[0],
           source_.call("attend", each(step_.to, entities * width),
                        each(step_.from, entities * 3 * width), each(step_.second, entities),
                        entities, width, size, c_float(1 / std::sqrt(static_cast<float>(size))),
                        at(step_.room)));
  }
  void operator()(const op::Activate& own) const { activate(own.activation); }
  void operator()(const op::LayerNorm& /*norm*/) const {
    const std::string gain = source_.array(step_.weights.weight);
    repeat(step_.positions,
           source_.call("layer_norm", each(step_.to, step_.weights.outputs), step_.weights.outputs,
                        gain, source_.array(step_.weights.bias)));
  }
  void operator()(const op::Dropout& /*dropout*/) const {
    source_.copy(at(step_.to), at(step_.from), step_.size);
  }
  void operator()(const op::Add& /*add*/) const {
    repeat(step_.size, text("arena[", step_.to, " + i] += arena[", step_.from, " + i]"));
  }
  void operator()(const op::Recur& recur) const {
    std::string shares = at(step_.room);
    source_.line(linear(recur.of_input, shares, at(step_.from)), ";");
    if (recur.of_state) {
      const std::string of_state = at(step_.room + step_.weights.outputs);
      source_.line(linear(*recur.of_state, of_state, "arena"), ";");
      shares += ", " + of_state;
    }
    source_.run(name_of(recur.cell), "arena", step_.size, shares);
    source_.copy(at(step_.to), "arena", step_.size);
  }

  // A join's parts were written into their places, and batch norm is folded into its layer.
  void operator()(const op::Join& /*join*/) const {}
  void operator()(const op::BatchNorm& /*norm*/) const {}
  // No row program has these.
  void operator()(const op::Actions& /*actions*/) const {}
  void operator()(const op::Module& /*module*/) const {}

 private:
  static std::string at(Index place) { return c_place("arena", place); }
  /// The place of the part `i`.
  static std::string each(Index first, Index size) { return text(at(first), " + i * ", size); }
  const Node& input() const { return plan_.nodes[step_.node->inputs[0]]; }

  void repeat(Index count, const std::string& statement) const {
    source_.line("for (i = 0; i < ", count, "; ++i) ", statement, ";");
  }

  /// Calls `body` with each frame's part of the value, and the field's place in that frame.
  template <class Body>
  void each_frame(const Field& field, const Body& body) const {
    const Space& frame = policy_.shipped.observation;
    for (Index i = 0; i < plan_.spec.history; ++i)
      body(at(step_.to + i * step_.size / plan_.spec.history),
           c_place("row", i * frame.size() + frame.find(field.name).second));
  }

  std::string linear(const op::Affine& own, const std::string& to, const std::string& from) const {
    const FixedWeights fixed(plan_, policy_.weights, step_.node - plan_.nodes.data(), own);
    const std::string weights = source_.array(in_groups(fixed));
    return source_.call("linear", to, fixed.outputs, from, fixed.inputs, weights,
                        source_.array(fixed.bias));
  }

  void activate(Activation activation) const {
    if (activation == Activation::identity) return;
    const std::string element = text("arena[", step_.to, " + i]");
    repeat(step_.size, text(element, " = ", source_.call(name_of(activation), element)));
  }

  void write_pool(PoolType type, const Window& window, const std::string& present) const {
    repeat(window.down.output * window.across.output,
           source_.call("pool", each(step_.to, window.channels), at(step_.from),
                        window_arguments(window), type == PoolType::average ? 1 : 0, present));
  }

  const PolicyData& policy_;
  const Plan& plan_;
  CSource& source_;
  const RowProgram::Step& step_;
};

}  // namespace

void write_c_network(const PolicyData& policy, CSource& source) {
  for (const RowProgram::Step& step : policy.program->steps()) {
    for (const RowProgram::Copy& copy : step.copies)
      source.copy(c_place("arena", copy.to), c_place("arena", copy.from), copy.size);
    std::visit(CStepWriter(policy, source, step), step.node->operation);
  }
}

}  // namespace tandem::detail
