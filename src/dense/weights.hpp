#pragma once

#include <optional>
#include <vector>

#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

/// Weights are stored [inputs, outputs], so that packets run along the outputs, except in a linear
/// layer with too few outputs to fill one.
Storage storage_of(const Shape& shape);

/// A dense network's numbers, which all of its programs share.
struct DenseWeights {
  /// Without a seed, they are all 0.
  DenseWeights(const Plan& plan, std::optional<std::uint64_t> seed, InstructionSet set);

  /// The same values, with a gradient of their own.
  DenseWeights with_own_gradient() const;

  float* values(std::size_t parameter) const {
    return parameters[parameter].values().span().data();
  }
  float* gradient(std::size_t parameter) const {
    return parameters[parameter].gradient().span().data();
  }

  Parameter<HostArray> block;
  /// Parts of the block, in the plan's order.
  std::vector<Parameter<HostArray>> parameters;
  std::vector<Parameter<HostArray>> buffers;
};

}  // namespace tandem::detail
