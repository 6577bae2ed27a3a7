#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

#include "tandem/torch/detail/engine.hpp"

namespace tandem::detail {

/// Copies host rows to a tensor that owns them.
at::Tensor upload(ConstMatrixView rows, const at::Device& device);

/// A plan's layers as LibTorch operations, with the tensors that they use.
class Graph {
 public:
  struct Entry {
    std::string name;
    at::Tensor tensor;
    /// A linear layer's weight is held as its transpose, which saves a step of each pass.
    bool transposed = false;
  };
  struct Pass {
    at::Tensor outputs;
    /// The leaf that an input gradient is taken at.
    at::Tensor differentiated;
    at::Tensor next_states;
  };

  Graph(std::shared_ptr<const Plan> plan, std::uint64_t seed, const at::Device& device);

  Pass run(const NetworkInput& input, Mode mode, Gradient wanted);

  const at::Device& device() const { return device_; }
  /// What an optimizer changes; the rest of the state, frozen parameters too, is in `buffers`.
  const std::vector<Entry>& parameters() const { return parameters_; }
  const std::vector<Entry>& buffers() const { return buffers_; }
  /// Whether a pass in training mode may draw random numbers.
  bool is_random() const { return is_random_; }
  bool has_modules() const { return !modules_.empty(); }
  ::torch::nn::Module* trunk_module() const;

 private:
  void adopt_module(const PlannedLayer& layer);
  at::Tensor encode_bytes(const PlannedInput& input, ConstMatrixView rows) const;
  at::Tensor normalize(const PlannedLayer& layer, const at::Tensor& input, Mode mode) const;
  void recur(const PlannedLayer& layer, const NetworkInput& input, Pass& pass) const;
  const at::Tensor& tensor(const PlannedLayer& layer, const char* suffix) const;
  at::Tensor encode(const PlannedInput& input, ConstMatrixView rows) const;
  at::Tensor apply(const PlannedLayer& layer, at::Tensor input, const at::Tensor& actions,
                   Mode mode);
  at::Tensor apply_module(const PlannedLayer& layer, const at::Tensor& input,
                          const at::Tensor& actions, Mode mode);

  std::shared_ptr<const Plan> plan_;
  at::Device device_;
  std::vector<Entry> parameters_;
  std::vector<Entry> buffers_;
  std::map<std::string, at::Tensor> by_name_;
  std::map<std::string, BuiltModule> modules_;
  bool is_random_ = false;
};

}  // namespace tandem::detail
