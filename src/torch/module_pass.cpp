#include "torch/module_pass.hpp"

#include <c10/core/GradMode.h>
#include <torch/nn/modules/rnn.h>

namespace tandem::detail {
namespace {

/// While it lives, a module's recurrent layers are as cuDNN needs them. Their weights are a storage
/// of their own, or it would warn on every call. And it goes backward only after "training", so
/// they evaluate by training with no dropout.
class CudnnCells {
 public:
  CudnnCells(const ::torch::nn::Module& module, Mode mode) {
    for (const auto& part : module.modules()) {
      prepare(part->as<::torch::nn::LSTM>(), mode);
      prepare(part->as<::torch::nn::GRU>(), mode);
      prepare(part->as<::torch::nn::RNN>(), mode);
    }
  }
  CudnnCells(const CudnnCells&) = delete;
  CudnnCells& operator=(const CudnnCells&) = delete;
  ~CudnnCells() {
    for (const auto& [place, share] : dropouts_) *place = share;
  }

 private:
  template <class Layer>
  void prepare(Layer* cell, Mode mode) {
    if (cell == nullptr) return;
    cell->flatten_parameters();
    if (mode == Mode::training || !c10::GradMode::is_enabled()) return;
    // Each kind of cell reads one of the two.
    for (double* share : {&cell->options.dropout(), &cell->options_base.dropout()})
      dropouts_.emplace_back(share, std::exchange(*share, 0));
    cell->train();
  }

  std::vector<std::pair<double*, double>> dropouts_;
};

}  // namespace

at::Tensor run_module(const BuiltModule& built, Mode mode, const at::Tensor& input,
                      const at::Tensor& actions) {
  built.module->train(mode == Mode::training);
  std::optional<CudnnCells> cells;
  if (input.is_cuda()) cells.emplace(*built.module, mode);
  return built.forward(input, actions);
}

}  // namespace tandem::detail
