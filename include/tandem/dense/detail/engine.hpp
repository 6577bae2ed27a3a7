#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tandem/math/precision.hpp"
#include "tandem/nn/detail/blocks.hpp"
#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {

/// Runs a plan on Tandem's own kernels. Parameters are parts of one flat block.
class DenseEngine {
 public:
  using Array = HostArray;

  /// Refuses a plan with a module of the user's. Without a seed, the weights start at 0.
  DenseEngine(const std::shared_ptr<const Plan>& plan, std::optional<std::uint64_t> seed,
              InstructionSet set, Precision precision);
  DenseEngine(DenseEngine&& other) noexcept;
  DenseEngine& operator=(DenseEngine&& other) noexcept;
  ~DenseEngine();

  ConstMatrixView evaluate(const NetworkInput& input);
  ConstMatrixView forward(const NetworkInput& input, Gradient wanted, Mode mode);
  void backward(ConstMatrixView output_gradient);
  ConstMatrixView input_gradient(ConstMatrixView output_gradient);

  const std::vector<Parameter<Array>>& parameters() const;
  const std::vector<Parameter<Array>>& buffers() const;
  const Parameter<Array>& block() const;
  ConstMatrixView next_states() const;

  Lanes& lanes() const;
  Precision precision() const;
  /// What its dropout draws from; null when it has none.
  Random* random() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tandem::detail
