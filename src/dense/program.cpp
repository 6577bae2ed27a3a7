#include "dense/program.hpp"

#include <algorithm>

#include "dense/steps/basic.hpp"
#include "dense/steps/convolution.hpp"
#include "dense/steps/norms.hpp"
#include "dense/steps/pooling.hpp"
#include "dense/steps/recurrence.hpp"

namespace tandem::detail {

/// Turns each operation into a step, or into a part of its neighbour's.
class ProgramBuilder {
 public:
  ProgramBuilder(Program& program, const Plan& plan, const DenseWeights& weights)
      : program_(program),
        plan_(plan),
        weights_(weights),
        placement_(plan),
        reaches_(plan.nodes.size()) {}

  void build() {
    program_.widths_ = placement_.widths;
    program_.output_ = placement_.nodes.back().to;
    for (index_ = 0; index_ < plan_.nodes.size(); ++index_) {
      for (const NodePlaces::Copy& copy : places().copies)
        add(std::make_unique<CopyStep>(copy), reaches_[copy.node], reaches_[copy.node]);
      below_ = {};
      for (const std::size_t input : node().inputs) {
        below_.parameters = below_.parameters || reaches_[input].parameters;
        below_.input = below_.input || reaches_[input].input;
      }
      reaches_[index_] = below_;
      std::visit(*this, node().operation);
    }
  }

  void operator()(const op::Encode& encode) {
    if (plan_.spec.actions == 0 && encode.input == 0) differentiate_here();
    if (starts_byte_convolution(index_)) return drop_buffer();
    const PlannedInput& field = plan_.inputs[encode.input];
    if (field.verbatim && plan_.feeds<op::Linear>(index_))
      return add_step<InPlaceSourceStep>(to(), field.offset);
    add_source([&plan = plan_, encode](const NetworkInput& input, MatrixView to) {
      plan.encode(plan.inputs[encode.input], input.observations, to);
    });
  }
  void operator()(const op::Presence& presence) {
    add_source([&plan = plan_, presence](const NetworkInput& input, MatrixView to) {
      plan.find_entities(plan.inputs[presence.input], input.observations, to);
    });
  }
  void operator()(const op::Actions& /*actions*/) {
    differentiate_here();
    add_source([](const NetworkInput& input, MatrixView to) { copy_rows(input.actions, to); });
  }
  void operator()(const op::Reshape& /*reshape*/) {
    if (starts_byte_convolution(node().inputs[0])) return drop_buffer();
    if (from() != to()) add_step<TurnStep>(from(), to(), Turn(input(), node()));
  }
  /// Its parts were written into their columns.
  void operator()(const op::Join& /*join*/) {}

  void operator()(const op::Linear& linear) {
    if (node().form == Form::flat) spread_rows(from().buffer);
    const bool after_activation = index_ > 0 && is_applied_by_next(index_ - 1);
    add_layer<LinearStep>(
        LinearMap(weights_, linear.parameters), from(), to(),
        LinearStep::Fused{after_activation ? activation_at(index_ - 1) : Activation::identity,
                          activation_after(index_)});
  }
  void operator()(const op::Convolution& convolution) {
    const bool of_bytes = index_ >= 2 && starts_byte_convolution(index_ - 2);
    add_layer<ConvolutionStep>(LinearMap(weights_, convolution.parameters), convolution.window,
                               from(), to(), activation_after(index_), plan_,
                               of_bytes ? &input_at(index_ - 2) : nullptr);
  }
  void operator()(const op::Pool& pool) { add_step<PoolingStep>(places(), pool.type, pool.window); }
  void operator()(const op::PoolEntities& pool) {
    add_step<PoolingStep>(places(), pool.type, window_over_entities(input()));
  }
  void operator()(const op::Attend& attend) {
    add_step<AttendStep>(places(), node(), attend.heads);
  }
  void operator()(const op::Activate& activate) {
    const Reach reach = is_applied_by_next(index_) ? Reach{} : below_;
    add(std::make_unique<ActivateStep>(to(), activate.activation), reach, reach);
    if (activation_after(index_ - 1) != Activation::identity) program_.forward_.pop_back();
  }
  void operator()(const op::LayerNorm& norm) {
    add_layer<LayerNormStep>(to(), Gains(weights_, norm.parameters));
  }
  void operator()(const op::BatchNorm& norm) { add_layer<BatchNormStep>(to(), weights_, norm); }
  void operator()(const op::Dropout& dropout) {
    add_step<DropoutStep>(from(), to(), dropout.share);
  }
  void operator()(const op::Add& /*add*/) { add_step<AddStep>(from(), to()); }
  void operator()(const op::Recur& recur) {
    add_layer<RecurrentStep>(weights_, recur, plan_.state_size, from(), to());
  }
  void operator()(const op::Module& module) const {
    refuse("the dense backend cannot run the module '", module.recipe.name,
           "'; use the torch backend, or hidden layers instead");
  }

 private:
  /// What a value depends on, and so which backward passes need its gradient.
  struct Reach {
    bool parameters = false;
    bool input = false;
  };

  const Node& node() const { return plan_.nodes[index_]; }
  const Node& input() const { return plan_.nodes[node().inputs[0]]; }
  const NodePlaces& places() const { return placement_.nodes[index_]; }
  Slice from() const { return places().from[0]; }
  Slice to() const { return places().to; }

  /// Identity, unless that node is an activation that a product can apply.
  Activation activation_at(std::size_t index) const {
    const auto* activate = plan_.nodes[index].as<op::Activate>();
    return activate != nullptr && is_fusable(activate->activation) ? activate->activation
                                                                   : Activation::identity;
  }
  /// The activation that a node's own product applies.
  Activation activation_after(std::size_t index) const {
    const bool product =
        plan_.nodes[index].is<op::Linear>() || plan_.nodes[index].is<op::Convolution>();
    return product && plan_.feeds<op::Activate>(index) ? activation_at(index + 1)
                                                       : Activation::identity;
  }
  /// Whether the next node's backward product applies this activation's derivative.
  bool is_applied_by_next(std::size_t index) const {
    return activation_at(index) != Activation::identity && plan_.feeds<op::Linear>(index);
  }

  const PlannedInput& input_at(std::size_t index) const {
    return plan_.inputs[plan_.nodes[index].as<op::Encode>()->input];
  }
  /// Such an image is never held as floats. The convolution takes it from the batch.
  bool starts_byte_convolution(std::size_t index) const {
    return plan_.nodes[index].is<op::Encode>() && input_at(index).field.kind == Kind::byte &&
           plan_.feeds<op::Reshape>(index) && plan_.feeds<op::Convolution>(index + 1);
  }
  /// A weight gradient reads its input down the columns. Rows that lie a power of two apart would
  /// all fall into the same few sets of the cache.
  void spread_rows(std::size_t buffer) {
    if (program_.widths_[buffer] % 128 == 0) program_.widths_[buffer] += 16;
  }
  void drop_buffer() { program_.widths_[to().buffer] = 0; }

  void differentiate_here() {
    reaches_[index_].input = true;
    program_.differentiated_ = to();
  }

  void add(std::unique_ptr<DenseStep> step, Reach own, Reach below) {
    program_.forward_.push_back(step.get());
    if (own.parameters) program_.to_parameters_.push_back({step.get(), below.parameters});
    if (below.input) program_.to_input_.push_back({step.get(), true});
    program_.steps_.push_back(std::move(step));
  }
  template <class Kind, class... Arguments>
  void add_step(Arguments&&... arguments) {
    add(std::make_unique<Kind>(std::forward<Arguments>(arguments)...), reaches_[index_], below_);
  }
  /// A step with parameters of its own.
  template <class Kind, class... Arguments>
  void add_layer(Arguments&&... arguments) {
    reaches_[index_].parameters = true;
    add_step<Kind>(std::forward<Arguments>(arguments)...);
  }
  template <class Write>
  void add_source(Write write) {
    add_step<SourceStep<Write>>(to(), write);
  }

  Program& program_;
  const Plan& plan_;
  const DenseWeights& weights_;
  Placement placement_;
  std::vector<Reach> reaches_;
  std::size_t index_ = 0;
  Reach below_;  // Of the current node's inputs.
};

Program::Program(const Plan& plan, const DenseWeights& weights, Arithmetic arithmetic)
    : space_(arithmetic, static_cast<Index>(plan.multiply_adds())) {
  ProgramBuilder(*this, plan, weights).build();
  space_.storage.resize(widths_.size());
  space_.values.resize(widths_.size());
  space_.gradients.resize(widths_.size());
}

ConstMatrixView Program::run(const NetworkInput& input) {
  space_.input = &input;
  if (input.observations.rows() != space_.rows) {
    // It stays 0 if an allocation fails.
    space_.rows = 0;
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      space_.storage[i].resize(input.observations.rows(), widths_[i]);
      space_.values[i] = space_.storage[i];
    }
    space_.rows = input.observations.rows();
  }
  for (DenseStep* step : forward_) step->forward(space_);
  return space_.value(output_);
}

ConstMatrixView Program::evaluate(const NetworkInput& input) {
  space_.records = false;
  space_.input_stays = true;
  space_.training = nullptr;
  return run(input);
}

ConstMatrixView Program::forward(const NetworkInput& input, Random* training, Input lifetime) {
  space_.records = true;
  space_.input_stays = lifetime == Input::stays;
  space_.training = training;
  return run(input);
}

void Program::retrace(const std::vector<Call>& calls, ConstMatrixView output_gradient) {
  for (std::size_t i = 0; i < widths_.size(); ++i)
    space_.gradients[i].resize(space_.rows, widths_[i]);
  copy_rows(output_gradient, space_.gradient(output_));
  std::for_each(calls.rbegin(), calls.rend(),
                [&](const Call& call) { call.step->backward(space_, call.carries); });
}

void Program::backward(ConstMatrixView output_gradient) {
  space_.differentiated.reset();
  retrace(to_parameters_, output_gradient);
}

ConstMatrixView Program::input_gradient(ConstMatrixView output_gradient) {
  space_.differentiated = differentiated_;
  retrace(to_input_, output_gradient);
  // The next backward pass reuses the gradients' buffers, so the result gets one of its own.
  input_gradient_.assign(space_.gradient(differentiated_));
  return input_gradient_;
}

}  // namespace tandem::detail
