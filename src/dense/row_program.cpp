#include "dense/row_program.hpp"

#include <algorithm>
#include <cmath>

#include "tandem/math/detail/kernels.hpp"

namespace tandem::detail {
namespace {

Index padded(Index width) { return (width + row_padding - 1) / row_padding * row_padding; }

AlignedFloats padded_row(const std::vector<float>& values) {
  AlignedFloats row(padded(std::ssize(values)));
  std::ranges::copy(values, row.begin());
  return row;
}

void fold_batch_norm(const std::string& name, const Weights& weights, RowProgram::Step& step) {
  for (Index unit = 0; unit < step.outputs; ++unit) {
    const auto of = [&](const char* suffix) -> double {
      return weights.at(name + suffix).values[unit];
    };
    const double factor = of(".norm.weight") / std::sqrt(of(".norm.running_var") + norm_epsilon);
    for (float& weight : std::span(step.weights).subspan(unit * step.inputs, step.inputs))
      weight = static_cast<float>(factor * weight);
    step.bias[unit] = static_cast<float>(factor * (step.bias[unit] - of(".norm.running_mean")) +
                                         of(".norm.bias"));
  }
}

}  // namespace

std::string RowProgram::obstacle(const Plan& plan) {
  std::string found;
  const auto inspect = [&](const std::vector<PlannedLayer>& layers) {
    for (const PlannedLayer& layer : layers) {
      if (layer.kernel > 0) found = "a convolution";
      if (layer.module) found = text("the module '", layer.module->name, "'");
    }
  };
  for (const PlannedInput& input : plan.inputs) inspect(input.layers);
  inspect(plan.trunk);
  return found;
}

RowProgram::RowProgram(std::shared_ptr<const Plan> plan, const Weights& weights, InstructionSet set)
    : plan_(std::move(plan)), kernels_(&row_kernels(set)) {
  std::vector<std::pair<std::string, Shape>> wanted;
  for (const auto* list : {&plan_->parameters, &plan_->buffers}) {
    for (const PlannedParameter& parameter : *list)
      wanted.emplace_back(parameter.name, parameter.shape);
  }
  require_all(wanted, weights);

  reserve(plan_->state_size);
  // A layer writes whole packets, so it may run over into the next field's place. The fields are
  // therefore worked out in order, and there is room to spare after the last.
  Index from = reserve(plan_->trunk.front().inputs() + row_padding);
  Index place = from;
  for (std::size_t i = 0; i < plan_->inputs.size(); ++i) {
    const PlannedInput& input = plan_->inputs[i];
    const Index width = element_count(input.shape);
    Index current = input.layers.empty() ? place : reserve(width);
    const bool as_it_is =
        input.field.kind == Kind::real && plan_->spec.history == 1 && !input.transforms();
    steps_.push_back({.operation = as_it_is ? Operation::copy : Operation::encode,
                      .from = static_cast<Index>(i),
                      .inputs = input.offset,
                      .to = current,
                      .outputs = width});
    for (const PlannedLayer& layer : input.layers) {
      const Index to = &layer == &input.layers.back() ? place : reserve(layer.outputs());
      add_layer(layer, weights, std::exchange(current, to), to);
    }
    place += input.outputs();
  }
  for (const PlannedLayer& layer : plan_->trunk) {
    if (layer.cell) {
      add_cell(layer, weights, std::exchange(from, 0));
    } else {
      const Index to = reserve(layer.outputs());
      add_layer(layer, weights, std::exchange(from, to), to);
    }
  }
  for (Step& step : steps_) {
    if (step.operation != Operation::linear) continue;
    step.packed.resize(step.inputs * padded(step.outputs));
    kernels_->pack(step.weights.data(), step.outputs, step.inputs, step.packed.data());
  }
}

Index RowProgram::reserve(Index width) {
  return std::exchange(arena_size_, arena_size_ + padded(width));
}

RowProgram::Step& RowProgram::add_linear(const ArrayData& weight, const ArrayData& bias, Index from,
                                         Index to) {
  return steps_.emplace_back(Step{.from = from,
                                  .inputs = weight.shape[1],
                                  .to = to,
                                  .outputs = weight.shape[0],
                                  .weights = weight.values,
                                  .bias = padded_row(bias.values)});
}

void RowProgram::add_layer(const PlannedLayer& layer, const Weights& weights, Index from,
                           Index to) {
  const auto part = [&](const char* suffix) -> const ArrayData& {
    return weights.at(layer.name + suffix);
  };
  Step& linear = add_linear(part(".weight"), part(".bias"), from, to);
  if (layer.batch_norm) fold_batch_norm(layer.name, weights, linear);
  if (layer.layer_norm) {
    steps_.push_back({.operation = Operation::layer_norm,
                      .from = reserve(layer.outputs()),
                      .to = to,
                      .outputs = layer.outputs(),
                      .weights = part(".norm.weight").values,
                      .bias = padded_row(part(".norm.bias").values)});
  }
  steps_.back().activation = layer.activation;
}

void RowProgram::add_cell(const PlannedLayer& layer, const Weights& weights, Index from) {
  const auto part = [&](const char* suffix) -> const ArrayData& {
    return weights.at(layer.name + suffix);
  };
  const Index gates = part(".bias_ih_l0").shape[0];
  const Index both = reserve(2 * gates + row_padding);
  add_linear(part(".weight_ih_l0"), part(".bias_ih_l0"), from, both);
  add_linear(part(".weight_hh_l0"), part(".bias_hh_l0"), 0, both + gates);
  steps_.push_back({.operation = layer.cell == Cell::lstm ? Operation::lstm : Operation::gru,
                    .from = both,
                    .inputs = 2 * gates,
                    .outputs = layer.outputs()});
}

std::span<const float> RowProgram::run(std::span<const float> row, float* arena) const {
  for (const Step& step : steps_) {
    float* const to = arena + step.to;
    const float* const bias = step.bias.data();
    if (step.operation == Operation::linear) {
      kernels_->linear({step.inputs, step.outputs, step.packed.data(), bias, step.activation},
                       arena + step.from, to);
    } else if (step.operation == Operation::copy) {
      copy_row(row.subspan(step.inputs, step.outputs), to);
    } else if (step.operation == Operation::encode) {
      plan_->encode(plan_->inputs[step.from], as_row(row), {to, 1, step.outputs});
    } else if (step.operation == Operation::layer_norm) {
      const Block block{to, 1, step.outputs, step.outputs};
      float inverse_deviation = 0;
      kernels_->layer_norm(block, {step.weights.data(), arena + step.from, &inverse_deviation},
                           bias);
      kernels_->activate(block, step.activation);
    } else {
      const float* const gates = arena + step.from;
      const CellStep cell{step.outputs, gates, gates + step.inputs / 2, to};
      (step.operation == Operation::lstm ? kernels_->lstm : kernels_->gru)(cell);
    }
  }
  return {arena + steps_.back().to, static_cast<std::size_t>(steps_.back().outputs)};
}

}  // namespace tandem::detail
