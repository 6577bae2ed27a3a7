#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

#include "tandem/torch/detail/engine.hpp"

namespace tandem::detail {

/// A plan with its tensors and the user's modules.
class Graph {
 public:
  struct Entry {
    std::string name;
    at::Tensor tensor;
    /// A linear layer's weight is held as its transpose, which saves a step of each pass.
    bool transposed = false;
  };

  Graph(std::shared_ptr<const Plan> plan, std::uint64_t seed, const at::Device& device);

  const Plan& plan() const { return *plan_; }
  const at::Device& device() const { return device_; }
  /// What an optimizer changes; the rest of the state, frozen parameters too, is in `buffers`. Each
  /// starts with the plan's own, in its order.
  const std::vector<Entry>& parameters() const { return parameters_; }
  const std::vector<Entry>& buffers() const { return buffers_; }
  /// Whether a pass in training mode may draw random numbers.
  bool is_random() const { return has_modules() || plan_->find<op::Dropout>() != nullptr; }
  bool has_modules() const { return !modules_.empty(); }
  const BuiltModule& module(const op::Module& planned) const { return modules_.at(planned.name); }
  ::torch::nn::Module* trunk_module() const;

 private:
  void adopt_module(const Node& node, const op::Module& planned);

  std::shared_ptr<const Plan> plan_;
  at::Device device_;
  std::vector<Entry> parameters_;
  std::vector<Entry> buffers_;
  std::map<std::string, BuiltModule> modules_;
};

}  // namespace tandem::detail
