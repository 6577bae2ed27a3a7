#include "tandem/dense/detail/program.hpp"

#include <algorithm>

#include "tandem/math/detail/kernels.hpp"
#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem::detail {
namespace {

constexpr Index floats_per_cache_line = 16;

bool is_thin(Index inputs, Index outputs) { return outputs < 8 && inputs > outputs; }

Block as_block(MatrixView view) {
  return {view.data(), view.rows(), view.columns(), view.stride()};
}

void narrow(Product& product, bool by_columns, Share share) {
  const Index corner = by_columns ? share.first : share.first * product.c_stride;
  product.c += corner;
  if (product.outputs != nullptr) product.outputs += corner;
  if (by_columns) {
    product.columns = share.length;
    product.b += product.b_transposed ? share.first * product.b_stride : share.first;
    if (product.bias != nullptr) product.bias += share.first;
  } else {
    product.rows = share.length;
    product.a += share.first * product.a_row_stride;
  }
}

}  // namespace

Program::Program(std::shared_ptr<const Plan> plan, InstructionSet set)
    : plan_(std::move(plan)), kernels_(&kernels(set)) {
  if (!plan_->needs_torch.empty()) {
    refuse("the dense backend cannot run ", plan_->needs_torch, "; use the torch backend, or ",
           plan_->dense_alternative, " instead");
  }
  for (const PlannedParameter& parameter : plan_->parameters) {
    offsets_.push_back(block_size_);
    const Index lines =
        (element_count(parameter.shape) + floats_per_cache_line - 1) / floats_per_cache_line;
    block_size_ += lines * floats_per_cache_line;
  }

  // Each layer writes straight into its columns of the next one's input, so nothing is joined
  // later.
  Slice from = add_matrix(plan_->trunk.front().inputs());
  Index column = 0;
  for (const PlannedInput& input : plan_->inputs) {
    const Slice place{from.matrix, column, input.outputs()};
    Slice current = input.layers.empty() ? place : add_matrix(element_count(input.shape));
    encoded_.push_back(current);
    for (const PlannedLayer& layer : input.layers) {
      const Slice to = &layer == &input.layers.back() ? place : add_matrix(layer.outputs());
      add_step(layer, current, to);
      current = to;
    }
    column += place.width;
  }
  const std::vector<PlannedLayer>& trunk = plan_->trunk;
  for (std::size_t i = 0; i < trunk.size(); ++i) {
    const PlannedLayer& layer = trunk[i];
    if (layer.actions > 0) actions_ = {from.matrix, from.width - layer.actions, layer.actions};
    const Slice next = add_matrix(i + 1 < trunk.size() ? trunk[i + 1].inputs() : layer.outputs());
    add_step(layer, from, {next.matrix, 0, layer.outputs()});
    from = next;
  }
  differentiated_ = actions_.width > 0 ? actions_ : encoded_.front();
  link_steps();
}

Program::Slice Program::add_matrix(Index width) {
  widths_.push_back(width);
  deepest_ = std::max(deepest_, width);
  return {widths_.size() - 1, 0, width};
}

void Program::add_step(const PlannedLayer& layer, Slice from, Slice to) {
  const auto offset_of = [&](const char* suffix) {
    const auto found =
        std::ranges::find(plan_->parameters, layer.name + suffix, &PlannedParameter::name);
    return found == plan_->parameters.end() ? 0 : offsets_[found - plan_->parameters.begin()];
  };
  steps_.push_back({.from = from,
                    .to = to,
                    .activation = layer.activation,
                    .layer_norm = layer.layer_norm,
                    .weight = offset_of(".weight"),
                    .bias = offset_of(".bias"),
                    .gain = offset_of(".norm.weight"),
                    .gain_bias = offset_of(".norm.bias"),
                    .thin = is_thin(from.width, to.width)});
}

void Program::link_steps() {
  for (Step& step : steps_) {
    step.differentiated = differentiated_.within(step.from);
    for (Step& earlier : steps_) {
      if (!earlier.to.within(step.from)) continue;
      step.fed = true;
      step.differentiated = step.differentiated || earlier.differentiated;
      if (earlier.to == step.from) {
        step.fused_derivative = earlier.activation;
        earlier.derivative_is_fused = true;
      }
    }
  }
}

HostArray Program::make_block() const { return HostArray(block_size_, kernels_->set); }

std::vector<Parameter<HostArray>> Program::name_parts(
    const HostArray& weights, const std::optional<HostArray>& gradients) const {
  std::vector<Parameter<HostArray>> parts;
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    const Shape& shape = plan_->parameters[i].shape;
    const Index size = element_count(shape);
    const bool transposed = shape.size() == 2 && !is_thin(shape[1], shape[0]);
    parts.emplace_back(
        plan_->parameters[i].name, shape, weights.slice(offsets_[i], size),
        gradients ? std::optional(gradients->slice(offsets_[i], size)) : std::nullopt,
        transposed ? Storage::transposed : Storage::as_shaped);
  }
  return parts;
}

/// With threads at hand, each takes some of C. A weight gradient is divided by rows, as the
/// optimizer will divide it, and any other wide C by columns, so that each thread needs only its
/// part of B. If a pass is worth dividing, so are its thin layers, whose numbers are in those
/// threads' caches.
void Program::multiply(const Product& product, Workspace& space, const Block& summed,
                       float* sums) const {
  constexpr Index least_rows = 12;
  const Index work = space.rows * block_size_ / 4;
  const bool by_columns = product.columns >= 2 * widest_panel &&
                          (product.a_depth_stride == 1 || product.rows < 2 * least_rows);
  const Index size = by_columns ? product.columns : product.rows;
  const Index parts = share_count(size, by_columns ? widest_panel : least_rows, work);
  space.scratch.resize(parts, std::max(space.rows, deepest_) * widest_panel);
  parallel_for(parts, work, [&](Index part) {
    Product own = product;
    own.scratch = space.scratch.row(part).data();
    if (parts > 1)
      narrow(own, by_columns, Share(part, parts, size, by_columns ? floats_per_cache_line : 1));
    kernels_->multiply(own);
    if (sums == nullptr) return;
    const auto [first, count] = Share(part, parts, summed.columns, floats_per_cache_line);
    kernels_->column_sums({summed.data + first, summed.rows, count, summed.stride}, sums + first);
  });
}

ConstMatrixView Program::forward(const float* weights, const NetworkInput& input,
                                 Workspace& space) const {
  const Index rows = input.observations.rows();
  if (rows != space.rows) {
    space.values.resize(widths_.size());
    for (std::size_t i = 0; i < widths_.size(); ++i) space.values[i].resize(rows, widths_[i]);
    space.normalized.resize(steps_.size());
    space.inverse_deviations.resize(steps_.size());
    space.rows = rows;
  }
  for (std::size_t i = 0; i < encoded_.size(); ++i) {
    plan_->encode(plan_->inputs[i], input.observations, encoded_[i].of(space.values));
  }
  if (actions_.width > 0) copy_rows(input.actions, actions_.of(space.values));

  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    const MatrixView from = step.from.of(space.values);
    const MatrixView to = step.to.of(space.values);
    multiply({.rows = rows,
              .columns = to.columns(),
              .depth = from.columns(),
              .a = from.data(),
              .a_row_stride = from.stride(),
              .b = weights + step.weight,
              .b_stride = step.thin ? from.columns() : to.columns(),
              .b_transposed = step.thin,
              .c = to.data(),
              .c_stride = to.stride(),
              .bias = weights + step.bias,
              .activation = step.layer_norm ? Activation::identity : step.activation},
             space);
    if (!step.layer_norm) continue;
    space.normalized[i].resize(rows, to.columns());
    space.inverse_deviations[i].resize(rows, 1);
    kernels_->layer_norm(as_block(to),
                         {weights + step.gain, space.normalized[i].flat().data(),
                          space.inverse_deviations[i].flat().data()},
                         weights + step.gain_bias);
    kernels_->activate(as_block(to), step.activation);
  }
  return space.values.back();
}

void Program::prepare_backward(ConstMatrixView output_gradient, Workspace& space) const {
  space.gradients.resize(widths_.size());
  for (std::size_t i = 0; i < widths_.size(); ++i)
    space.gradients[i].resize(space.rows, widths_[i]);
  copy_rows(output_gradient, space.gradients.back());
}

/// Turns the gradient at a step's output into the one at its product, in place.
void Program::through_activation(std::size_t index, const float* weights, Workspace& space,
                                 float* gradients) const {
  const Step& step = steps_[index];
  const Block gradient = as_block(step.to.of(space.gradients));
  if (!step.derivative_is_fused) {
    kernels_->apply_derivative(gradient, step.to.of(space.values).data(), step.activation);
  }
  if (!step.layer_norm) return;
  kernels_->layer_norm_backward(gradient,
                                {weights + step.gain, space.normalized[index].flat().data(),
                                 space.inverse_deviations[index].flat().data()},
                                gradients != nullptr ? gradients + step.gain : nullptr,
                                gradients != nullptr ? gradients + step.gain_bias : nullptr);
}

/// Carries the gradient at a step's product back to `part` of its input.
void Program::to_inputs(const Step& step, Slice part, const float* weights,
                        Workspace& space) const {
  const MatrixView above = step.to.of(space.gradients);
  const MatrixView below = part.of(space.gradients);
  const Index first = part.column - step.from.column;
  multiply({.rows = space.rows,
            .columns = part.width,
            .depth = above.columns(),
            .a = above.data(),
            .a_row_stride = above.stride(),
            .b = weights + step.weight + (step.thin ? first : first * step.to.width),
            .b_stride = step.thin ? step.from.width : step.to.width,
            .b_transposed = !step.thin,
            .c = below.data(),
            .c_stride = below.stride(),
            .activation = step.fused_derivative.value_or(Activation::identity),
            .outputs = part.of(space.values).data()},
           space);
}

void Program::backward(const float* weights, ConstMatrixView output_gradient, Workspace& space,
                       float* gradients) const {
  prepare_backward(output_gradient, space);
  for (std::size_t i = steps_.size(); i-- > 0;) {
    const Step& step = steps_[i];
    through_activation(i, weights, space, gradients);
    const MatrixView above = step.to.of(space.gradients);
    const MatrixView input = step.from.of(space.values);
    const MatrixView left = step.thin ? above : input;
    const MatrixView right = step.thin ? input : above;
    multiply({.rows = left.columns(),
              .columns = right.columns(),
              .depth = space.rows,
              .a = left.data(),
              .a_row_stride = 1,
              .a_depth_stride = left.stride(),
              .b = right.data(),
              .b_stride = right.stride(),
              .c = gradients + step.weight,
              .c_stride = right.columns()},
             space, as_block(above), gradients + step.bias);
    if (step.fed) to_inputs(step, step.from, weights, space);
  }
}

ConstMatrixView Program::input_gradient(const float* weights, ConstMatrixView output_gradient,
                                        Workspace& space) const {
  prepare_backward(output_gradient, space);
  for (std::size_t i = steps_.size(); i-- > 0;) {
    const Step& step = steps_[i];
    if (!step.differentiated) continue;
    through_activation(i, weights, space, nullptr);
    to_inputs(step, differentiated_.within(step.from) ? differentiated_ : step.from, weights,
              space);
  }
  // The next backward pass reuses the gradients' matrices, so the result gets one of its own.
  space.input_gradient.assign(differentiated_.of(space.gradients));
  return space.input_gradient;
}

}  // namespace tandem::detail
