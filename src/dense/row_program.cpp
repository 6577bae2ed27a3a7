#include "dense/row_program.hpp"

#include <algorithm>

#include "dense/placement.hpp"

namespace tandem::detail {
namespace {

/// Carries out one step.
struct RowRunner {
  const Plan& plan;
  const RowKernels& kernels;
  std::span<const float> row;
  float* arena;
  const RowProgram::Step& step;

  float* from() const { return arena + step.from; }
  float* to() const { return arena + step.to; }
  float* room() const { return arena + step.room; }
  const Node& input() const { return plan.nodes[step.node->inputs[0]]; }
  void apply(const RowProgram::Packed& layer, const float* in, float* out) const {
    kernels.linear(
        {layer.inputs, layer.outputs, layer.weight.data(), layer.bias.data(), step.activation}, in,
        out);
  }

  void operator()(const op::Encode& encode) const {
    const PlannedInput& field = plan.inputs[encode.input];
    if (field.verbatim) {
      copy_row(row.subspan(field.offset, step.size), to());
    } else {
      plan.encode(field, as_row(row), {to(), 1, step.size});
    }
  }
  void operator()(const op::Presence& presence) const {
    plan.find_entities(plan.inputs[presence.input], as_row(row), {to(), 1, step.size});
  }
  void operator()(const op::Reshape& /*reshape*/) const {
    const Turn turn(input(), *step.node);
    if (step.from != step.to) kernels.transpose(from(), turn.rows, turn.columns, to());
  }
  void operator()(const op::Linear& /*linear*/) const {
    for (Index i = 0; i < step.positions; ++i)
      apply(step.weights, from() + i * step.weights.inputs, to() + i * step.weights.outputs);
  }
  void operator()(const op::Convolution& convolution) const {
    const Index width = step.weights.inputs;
    for (Index first = 0; first < step.positions; first += RowProgram::patch_rows) {
      const Index count = std::min(RowProgram::patch_rows, step.positions - first);
      kernels.unfold(convolution.window, from(), first, {room(), count, width, width});
      for (Index i = 0; i < count; ++i)
        apply(step.weights, room() + i * width, to() + (first + i) * step.weights.outputs);
    }
  }
  void operator()(const op::Pool& pool) const {
    kernels.pool({&pool.window, pool.type == PoolType::average, from()}, to());
  }
  void operator()(const op::PoolEntities& pool) const {
    const Window window = window_over_entities(input());
    kernels.pool({&window, pool.type == PoolType::average, from(), arena + step.second}, to());
  }
  void operator()(const op::Attend& attend) const {
    const Index entities = step.node->shape[1];
    const Index width = step.node->channels();
    for (Index first = 0; first < step.positions; first += entities) {
      kernels.attend({entities, attend.heads, width, from() + first * 3 * width,
                      arena + step.second + first, room()},
                     to() + first * width);
    }
  }
  void operator()(const op::Activate& activate) const {
    kernels.activate({to(), 1, step.size, step.size}, activate.activation);
  }
  void operator()(const op::LayerNorm& /*norm*/) const {
    const Index width = step.weights.outputs;
    float inverse_deviation = 0;
    for (Index i = 0; i < step.positions; ++i) {
      kernels.layer_norm({to() + i * width, 1, width, width},
                         {step.weights.weight.data(), room(), &inverse_deviation},
                         step.weights.bias.data());
    }
  }
  void operator()(const op::Dropout& /*dropout*/) const { std::copy_n(from(), step.size, to()); }
  void operator()(const op::Add& /*add*/) const {
    std::transform(from(), from() + step.size, to(), to(), std::plus());
  }
  void operator()(const op::Recur& recur) const {
    float* const of_state = room() + step.weights.outputs;
    apply(step.weights, from(), room());
    if (recur.of_state) apply(step.state_weights, arena, of_state);
    cell_kernel(kernels, recur.cell)({step.size, room(), of_state, arena}, arena);
    std::copy_n(arena, step.size, to());
  }

  // A join's parts were written into their places, and batch norm is folded into its layer.
  void operator()(const op::Join& /*join*/) const {}
  void operator()(const op::BatchNorm& /*norm*/) const {}
  // No row program has these.
  void operator()(const op::Actions& /*actions*/) const {}
  void operator()(const op::Module& /*module*/) const {}
};

}  // namespace

std::span<const float> RowProgram::run(std::span<const float> row, float* arena) const {
  for (const Step& step : steps_) {
    for (const Copy& copy : step.copies) std::copy_n(arena + copy.from, copy.size, arena + copy.to);
    std::visit(RowRunner{*plan_, *kernels_, row, arena, step}, step.node->operation);
  }
  return {arena + steps_.back().to, static_cast<std::size_t>(steps_.back().size)};
}

}  // namespace tandem::detail
