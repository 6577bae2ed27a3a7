#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tandem/math/precision.hpp"
#include "tandem/nn/detail/blocks.hpp"
#include "tandem/nn/detail/plan.hpp"
#include "tandem/torch/array.hpp"
#include "tandem/torch/module_shape.hpp"

namespace torch::nn {
class Module;
}

namespace tandem::detail {

struct BuiltModule {
  std::shared_ptr<::torch::nn::Module> module;
  /// The actions are undefined where there are none.
  std::function<at::Tensor(const at::Tensor& input, const at::Tensor& actions)> forward;
};
using ModuleFactory = std::function<BuiltModule(const ModuleShape&)>;

/// Returns `device` once it is well formed and this machine has it.
std::string checked_device(std::string device);

/// Why that device will not multiply in that precision. It is empty if it will.
std::string_view obstacle_to(Precision precision, const std::string& device);

/// A module's parameters, then its buffers, each tensor once.
std::vector<Parameter<TorchArray>> state_of(const ::torch::nn::Module& module);

/// Runs a plan through autograd. Parameters are views of one flat tensor.
class TorchEngine {
 public:
  using Array = TorchArray;

  TorchEngine(const std::shared_ptr<const Plan>& plan, std::uint64_t seed,
              const std::string& device, Precision precision);
  TorchEngine(TorchEngine&& other) noexcept;
  TorchEngine& operator=(TorchEngine&& other) noexcept;
  ~TorchEngine();

  ConstMatrixView evaluate(const NetworkInput& input);
  ConstMatrixView forward(const NetworkInput& input, Gradient wanted, Mode mode);
  void backward(ConstMatrixView output_gradient);
  ConstMatrixView input_gradient(ConstMatrixView output_gradient);

  const std::vector<Parameter<Array>>& parameters() const;
  const std::vector<Parameter<Array>>& buffers() const;
  const Parameter<Array>& block() const;

  ConstMatrixView next_states() const;

  /// While it is set, outputs arrive with its `wait`.
  Transfers*& transfers() const;
  Precision precision() const;
  std::string device() const;
  /// The module that stands for the whole trunk; null when there is none.
  ::torch::nn::Module* module() const;
  /// What seeds its dropout and its modules; null when it has neither.
  Random* random() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tandem::detail
