#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tandem/dense/detail/program.hpp"

namespace tandem::detail {

/// A program with its weights and workspaces.
class DenseEngine {
 public:
  using Array = HostArray;

  DenseEngine(const std::shared_ptr<const Plan>& plan, std::uint64_t seed, InstructionSet set);
  DenseEngine(DenseEngine&&) = default;
  DenseEngine& operator=(DenseEngine&&) = default;

  ConstMatrixView evaluate(const NetworkInput& input);
  ConstMatrixView forward(const NetworkInput& input, Gradient /*wanted*/, Mode /*mode*/) {
    return program_.forward(weights(), input, recorded_);
  }
  void backward(ConstMatrixView output_gradient) {
    program_.backward(weights(), output_gradient, recorded_, block_.gradient().span().data());
  }
  ConstMatrixView input_gradient(ConstMatrixView output_gradient) {
    return program_.input_gradient(weights(), output_gradient, recorded_);
  }

  const std::vector<Parameter<Array>>& parameters() const { return parameters_; }
  const std::vector<Parameter<Array>>& buffers() const { return buffers_; }
  const Parameter<Array>& block() const { return block_; }
  static Index state_size() { return 0; }
  static ConstMatrixView next_states() { return {}; }

 private:
  const float* weights() const { return block_.values().span().data(); }

  Program program_;
  Parameter<Array> block_;
  std::vector<Parameter<Array>> parameters_;
  std::vector<Parameter<Array>> buffers_;  // No dense layer has any.
  Workspace recorded_;
  std::vector<Workspace> passing_ = std::vector<Workspace>(1);  // One for each thread.
  Matrix outputs_;
};

}  // namespace tandem::detail
