#include "dense/weights.hpp"

namespace tandem::detail {
namespace {

/// Each parameter starts on a cache line.
Index room_for(const PlannedParameter& parameter) {
  constexpr Index line = 16;
  return (element_count(parameter.shape) + line - 1) / line * line;
}

Parameter<HostArray> make_block(const Plan& plan, InstructionSet set) {
  Index size = 0;
  for (const PlannedParameter& parameter : plan.parameters) size += room_for(parameter);
  return {"block", {size}, HostArray(size, set), HostArray(size, set)};
}

Parameter<HostArray> part_of(const Parameter<HostArray>& block, Index offset,
                             const std::string& name, const Shape& shape) {
  const Index size = element_count(shape);
  return {name, shape, block.values().slice(offset, size), block.gradient().slice(offset, size),
          storage_of(shape)};
}

}  // namespace

Storage storage_of(const Shape& shape) {
  const bool thin = shape.size() == 2 && shape[0] < 8 && shape[1] > shape[0];
  return shape.size() == 1 || thin ? Storage::as_shaped : Storage::transposed;
}

DenseWeights::DenseWeights(const Plan& plan, std::optional<std::uint64_t> seed, InstructionSet set)
    : block(make_block(plan, set)) {
  Index offset = 0;
  for (const PlannedParameter& planned : plan.parameters) {
    parameters.push_back(part_of(block, offset, planned.name, planned.shape));
    offset += room_for(planned);
  }
  for (const PlannedParameter& planned : plan.buffers) {
    buffers.emplace_back(planned.name, planned.shape, HostArray(element_count(planned.shape), set),
                         std::nullopt);
  }
  if (!seed) return;
  const Weights first = plan.initial_weights(*seed);
  for (const auto* list : {&parameters, &buffers}) {
    for (const Parameter<HostArray>& each : *list) each.write(first.at(each.name()));
  }
}

DenseWeights DenseWeights::with_own_gradient() const {
  DenseWeights own = *this;
  own.block = {block.name(), block.shape(), block.values(),
               block.gradient().zeros(block.values().size())};
  for (Parameter<HostArray>& each : own.parameters) {
    each = part_of(own.block, each.values().span().data() - block.values().span().data(),
                   each.name(), each.shape());
  }
  return own;
}

}  // namespace tandem::detail
