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

}  // namespace

Storage storage_of(const Shape& shape) {
  const bool thin = shape.size() == 2 && shape[0] < 8 && shape[1] > shape[0];
  return shape.size() == 1 || thin ? Storage::as_shaped : Storage::transposed;
}

DenseWeights::DenseWeights(const Plan& plan, std::uint64_t seed, InstructionSet set)
    : block(make_block(plan, set)) {
  const Weights first = plan.initial_weights(seed);
  Index offset = 0;
  for (const PlannedParameter& planned : plan.parameters) {
    const Index size = element_count(planned.shape);
    parameters
        .emplace_back(planned.name, planned.shape, block.values().slice(offset, size),
                      block.gradient().slice(offset, size), storage_of(planned.shape))
        .write(first.at(planned.name));
    offset += room_for(planned);
  }
  for (const PlannedParameter& planned : plan.buffers) {
    buffers
        .emplace_back(planned.name, planned.shape, HostArray(element_count(planned.shape), set),
                      std::nullopt)
        .write(first.at(planned.name));
  }
}

}  // namespace tandem::detail
