// Builds a row program: which nodes have work to do, their weights, and where their values lie.

#include <algorithm>
#include <cmath>

#include "dense/placement.hpp"
#include "dense/row_program.hpp"

namespace tandem::detail {
namespace {

Index padded(Index width) { return (width + row_padding - 1) / row_padding * row_padding; }

}  // namespace

/// Hands out parts of the arena, and takes each back after the last node that uses it.
class ArenaPlan {
 public:
  explicit ArenaPlan(Index reserved) : start_(padded(reserved)), size_(start_) {}

  Index size() const { return size_; }
  void release_before(std::size_t node) {
    std::erase_if(taken_, [&](const Part& part) { return part.last_node < node; });
  }
  /// A layer writes whole packets, so it may run over: into a place that is yet to be written, or
  /// into the room that is left here after the last.
  Index take(Index width, std::size_t last_node) {
    const Index size = padded(width + row_padding - 1);
    Index first = start_;
    auto next = taken_.begin();
    for (; next != taken_.end() && next->first < first + size; ++next) first = next->end;
    taken_.insert(next, {first, first + size, last_node});
    size_ = std::max(size_, first + size);
    return first;
  }

 private:
  struct Part {
    Index first;
    Index end;
    std::size_t last_node;
  };

  Index start_;
  Index size_;
  std::vector<Part> taken_;  // In order.
};

FixedWeights::FixedWeights(const Plan& plan, const Weights& weights, std::size_t node,
                           const op::Affine& own)
    : outputs(plan.parameters[own.weight].shape[0]),
      inputs(element_count(plan.parameters[own.weight].shape) / outputs),
      weight(outputs * inputs),
      bias(weights.at(plan.parameters[own.bias].name).values) {
  const auto* norm =
      plan.feeds<op::BatchNorm>(node) ? plan.nodes[node + 1].as<op::BatchNorm>() : nullptr;
  const Index channels = plan.parameters[own.weight].shape[1];
  auto given = weights.at(plan.parameters[own.weight].name).values.begin();
  for (Index unit = 0; unit < outputs; ++unit) {
    const auto of = [&](const PlannedParameter& planned) -> double {
      return weights.at(planned.name).values[unit];
    };
    double factor = 1;
    if (norm != nullptr) {
      factor = of(plan.parameters[norm->parameters.weight]) /
               std::sqrt(of(plan.buffers[norm->variance]) + norm_epsilon);
      bias[unit] = static_cast<float>(factor * (bias[unit] - of(plan.buffers[norm->mean])) +
                                      of(plan.parameters[norm->parameters.bias]));
    }
    for (Index channel = 0; channel < channels; ++channel) {
      for (Index at = channel; at < inputs; at += channels)
        weight[unit * inputs + at] = static_cast<float>(factor * *given++);
    }
  }
}

/// Each overload completes the node's step, and says whether it has work to do.
class RowLowering {
 public:
  RowLowering(RowProgram& program, const Weights& weights)
      : program_(program),
        plan_(program.plan()),
        weights_(weights),
        placement_(plan_),
        arena_(plan_.state_size),
        starts_(placement_.widths.size(), -1),
        last_nodes_(starts_.size()) {
    for (std::size_t node = 0; node < plan_.nodes.size(); ++node) {
      const NodePlaces& places = placement_.nodes[node];
      last_nodes_[places.to.buffer] = node;
      for (const Slice& from : places.from) last_nodes_[from.buffer] = node;
      for (const NodePlaces::Copy& copy : places.copies) last_nodes_[copy.from.buffer] = node;
    }
  }

  void build() {
    for (index_ = 0; index_ < plan_.nodes.size(); ++index_) {
      const Node& node = plan_.nodes[index_];
      const NodePlaces& places = placement_.nodes[index_];
      arena_.release_before(index_);
      step_ = {.node = &node,
               .to = place(places.to),
               .size = node.size(),
               .positions = node.positions()};
      for (const NodePlaces::Copy& copy : places.copies)
        step_.copies.push_back({place(copy.from), place(copy.to), copy.to.width});
      if (!places.from.empty()) step_.from = place(places.from.front());
      if (places.from.size() > 1) step_.second = place(places.from[1]);
      if (std::visit(*this, node.operation) || !step_.copies.empty())
        program_.steps_.push_back(std::move(step_));
    }
    program_.arena_size_ = arena_.size();
  }

  bool operator()(const op::Encode& /*encode*/) const { return true; }
  bool operator()(const op::Presence& /*presence*/) const { return true; }
  bool operator()(const op::Actions& /*actions*/) const {
    refuse("a policy's network takes no actions");
  }
  bool operator()(const op::Reshape& /*reshape*/) const { return step_.from != step_.to; }
  bool operator()(const op::Join& /*join*/) const { return false; }
  bool operator()(const op::Linear& linear) { return add_product(linear.parameters); }
  bool operator()(const op::Convolution& convolution) {
    add_product(convolution.parameters);
    return add_room(RowProgram::patch_rows * step_.weights.inputs);
  }
  bool operator()(const op::Pool& /*pool*/) const { return true; }
  bool operator()(const op::PoolEntities& /*pool*/) const { return true; }
  bool operator()(const op::Attend& attend) {
    const Index entities = step_.node->shape[1];
    return add_room(entities * attend.heads * entities);
  }
  bool operator()(const op::Activate& /*activate*/) const { return index_ != fused_; }
  bool operator()(const op::LayerNorm& norm) {
    const std::vector<float>& gain =
        weights_.at(plan_.parameters[norm.parameters.weight].name).values;
    const std::vector<float>& bias =
        weights_.at(plan_.parameters[norm.parameters.bias].name).values;
    step_.weights = {.outputs = std::ssize(gain),
                     .weight = {gain.begin(), gain.end()},
                     .bias = {bias.begin(), bias.end()}};
    return add_room(step_.weights.outputs);
  }
  bool operator()(const op::BatchNorm& /*norm*/) const { return false; }
  bool operator()(const op::Dropout& /*dropout*/) const { return true; }
  bool operator()(const op::Add& /*add*/) const { return true; }
  bool operator()(const op::Recur& recur) {
    step_.weights = pack(recur.of_input);
    if (recur.of_state) step_.state_weights = pack(*recur.of_state);
    return add_room(2 * step_.weights.outputs);
  }
  bool operator()(const op::Module& module) const {
    refuse("the module '", module.recipe.name, "' needs LibTorch");
  }

 private:
  Index place(const Slice& slice) {
    Index& start = starts_[slice.buffer];
    if (start < 0) start = arena_.take(placement_.widths[slice.buffer], last_nodes_[slice.buffer]);
    return start + slice.column;
  }

  bool add_room(Index size) {
    step_.room = arena_.take(size, index_);
    return true;
  }

  RowProgram::Packed pack(const op::Affine& own) const {
    const FixedWeights fixed(plan_, weights_, index_, own);
    RowProgram::Packed packed{fixed.inputs, fixed.outputs,
                              AlignedFloats(fixed.inputs * padded(fixed.outputs)),
                              AlignedFloats(padded(fixed.outputs))};
    program_.kernels_->pack(fixed.weight.data(), fixed.outputs, fixed.inputs, packed.weight.data());
    std::ranges::copy(fixed.bias, packed.bias.begin());
    return packed;
  }

  bool add_product(const op::Affine& own) {
    step_.weights = pack(own);
    const std::size_t last = index_ + (plan_.feeds<op::BatchNorm>(index_) ? 1 : 0);
    if (plan_.feeds<op::Activate>(last)) {
      fused_ = last + 1;
      step_.activation = plan_.nodes[fused_].as<op::Activate>()->activation;
    }
    return true;
  }

  RowProgram& program_;
  const Plan& plan_;
  const Weights& weights_;
  Placement placement_;
  ArenaPlan arena_;
  // Of each buffer.
  std::vector<Index> starts_;
  std::vector<std::size_t> last_nodes_;
  std::size_t index_ = 0;
  RowProgram::Step step_;
  std::size_t fused_ = 0;  // The latest activation that a product applies.
};

RowProgram::RowProgram(std::shared_ptr<const Plan> plan, const Weights& weights, InstructionSet set)
    : plan_(std::move(plan)), kernels_(&row_kernels(set)) {
  std::vector<std::pair<std::string, Shape>> wanted;
  for (const auto* list : {&plan_->parameters, &plan_->buffers}) {
    for (const PlannedParameter& parameter : *list)
      wanted.emplace_back(parameter.name, parameter.shape);
  }
  require_all(wanted, weights);
  RowLowering(*this, weights).build();
}

}  // namespace tandem::detail
