#include <ATen/ATen.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/cuda.h>

#include <mutex>
#include <optional>

#include "tandem/core/random.hpp"
#include "tandem/nn/detail/device.hpp"
#include "torch/pass.hpp"
#include "torch/transfer.hpp"

namespace tandem::detail {
namespace {

/// Seeds LibTorch's generators while it lives, then puts back the host's state. They are global, so
/// Tandem's threads take turns.
class BorrowedGenerators {
 public:
  BorrowedGenerators(const at::Device& device, std::uint64_t seed) : turn_(mutex()) {
    borrow(at::Device(at::kCPU), seed);
    if (device.is_cuda()) borrow(device, seed);
  }
  BorrowedGenerators(const BorrowedGenerators&) = delete;
  BorrowedGenerators& operator=(const BorrowedGenerators&) = delete;
  ~BorrowedGenerators() {
    for (auto& [generator, state] : saved_) {
      const std::scoped_lock lock(generator.mutex());
      generator.set_state(state);
    }
  }

 private:
  static std::recursive_mutex& mutex() {
    static std::recursive_mutex shared;
    return shared;
  }
  void borrow(const at::Device& device, std::uint64_t seed) {
    at::Generator generator = at::globalContext().defaultGenerator(device);
    const std::scoped_lock lock(generator.mutex());
    saved_.emplace_back(generator, generator.get_state());
    generator.set_current_seed(seed);
  }

  std::scoped_lock<std::recursive_mutex> turn_;
  std::vector<std::pair<at::Generator, at::Tensor>> saved_;
};

Graph build_graph(const std::shared_ptr<const Plan>& plan, std::uint64_t seed,
                  const at::Device& device) {
  const BorrowedGenerators generators(device, seed);
  return {plan, seed, device};
}

Parameter<TorchArray> make_block(const Graph& graph) {
  Index size = 0;
  for (const Graph::Entry& entry : graph.parameters()) size += entry.tensor.numel();
  if (size == 0) refuse("the network has no parameter to train");
  const TorchArray values(at::zeros({size}, at::device(graph.device()).dtype(at::kFloat)));
  return {"block", {size}, values, values.zeros(size)};
}

}  // namespace

std::string checked_device(std::string device) {
  // LibTorch's meta device holds no numbers. The tests use it to see where tensors go.
  if (device == "cpu" || device == "meta") return device;
  const unsigned index = cuda_index(device);
  const auto count =
      static_cast<std::size_t>(static_cast<unsigned char>(::torch::cuda::device_count()));
  if (count == 0) {
    refuse("the device '", device,
           "' is not available: this LibTorch finds no CUDA GPU. Use 'cpu', "
           "or a CUDA build of LibTorch on a machine with a GPU");
  }
  if (index >= count) {
    refuse("the device '", device, "' is not available; use 'cuda:0' to 'cuda:", count - 1, "'");
  }
  return text("cuda:", index);
}

std::string_view obstacle_to(Precision precision, const std::string& device) {
  return device == "cpu" ? obstacle_to(precision, InstructionSet::automatic) : "";
}

struct TorchEngine::State {
  State(const std::shared_ptr<const Plan>& plan, std::uint64_t seed, const std::string& device,
        Precision wanted)
      : graph(build_graph(plan, seed, at::Device(checked_device(device)))),
        precision(obstacle_to(wanted, device).empty() ? wanted : Precision::float32),
        block(make_block(graph)),
        random(seed) {
    const c10::NoGradGuard no_gradient;
    next_states.resize(0, plan->state_size);
    Index offset = 0;
    for (const Graph::Entry& entry : graph.parameters()) {
      const auto turned = [&](const at::Tensor& tensor) {
        return entry.transposed ? tensor.t() : tensor;
      };
      const at::Tensor first = turned(entry.tensor);
      const auto part = [&](const TorchArray& flat) {
        return flat.tensor().narrow(0, offset, first.numel()).view(first.sizes());
      };
      const at::Tensor values = part(block.values()).copy_(first);
      entry.tensor.set_data(turned(values));
      leaves.push_back(entry.tensor);
      homes.push_back(turned(values));
      parameters.emplace_back(entry.name, values.sizes().vec(),
                              TorchArray(entry.transposed ? values : entry.tensor),
                              TorchArray(part(block.gradient())));
      offset += values.numel();
    }
    for (const Graph::Entry& entry : graph.buffers()) {
      buffers.emplace_back(entry.name, entry.tensor.sizes().vec(), TorchArray(entry.tensor),
                           std::nullopt);
    }
  }

  TorchPass run(const NetworkInput& input, Mode mode, Gradient wanted) {
    TorchPass pass = run_pass(graph, input, {mode, wanted, precision, transfers});
    if (graph.has_modules()) bring_leaves_home();
    return pass;
  }

  /// A module may move its parameters, as `flatten_parameters` does on a GPU. Outside the block the
  /// optimizer would no longer reach them.
  void bring_leaves_home() {
    const c10::NoGradGuard no_gradient;
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      if (!leaves[i].is_alias_of(homes[i])) leaves[i].set_data(homes[i].copy_(leaves[i]));
    }
  }

  ConstMatrixView download(const at::Tensor& tensor, Matrix& to) const {
    to.resize(tensor.size(0), tensor.size(1));
    if (transfers != nullptr) {
      TorchQueue::of(*transfers).fetch(tensor, to);
    } else {
      TorchArray(tensor).read(to.flat());
    }
    return to;
  }

  /// The gradients at `inputs`, undefined for any that the outputs do not depend on.
  std::vector<at::Tensor> differentiate(ConstMatrixView output_gradient,
                                        const std::vector<at::Tensor>& inputs) {
    const at::Tensor result = std::exchange(recorded, {}).outputs;
    if (!result.requires_grad()) refuse("the module's output is detached from its parameters");
    return ::torch::autograd::grad({result}, inputs, {upload(output_gradient, graph.device())},
                                   /*retain_graph=*/false, /*create_graph=*/false,
                                   /*allow_unused=*/true);
  }

  Graph graph;
  Precision precision;
  Transfers* transfers = nullptr;
  Parameter<TorchArray> block;
  Random random;
  std::vector<at::Tensor> leaves;
  std::vector<at::Tensor> homes;  // Of each leaf, in the block.
  std::vector<Parameter<TorchArray>> parameters;
  std::vector<Parameter<TorchArray>> buffers;
  TorchPass recorded;
  Matrix evaluated;
  Matrix forwarded;
  Matrix input_gradient;
  Matrix next_states;
};

TorchEngine::TorchEngine(const std::shared_ptr<const Plan>& plan, std::uint64_t seed,
                         const std::string& device, Precision precision) {
  const GradientScope scope(Record::yes);
  state_ = std::make_unique<State>(plan, seed, device, precision);
}
TorchEngine::TorchEngine(TorchEngine&&) noexcept = default;
TorchEngine& TorchEngine::operator=(TorchEngine&&) noexcept = default;
TorchEngine::~TorchEngine() = default;

ConstMatrixView TorchEngine::evaluate(const NetworkInput& input) {
  const GradientScope scope(Record::no);
  std::optional<at::AutoDispatchBelowADInplaceOrView> no_bookkeeping;
  if (!state_->graph.has_modules()) no_bookkeeping.emplace();
  const TorchPass pass = state_->run(input, Mode::evaluation, Gradient::parameters);
  if (pass.next_states.defined()) state_->download(pass.next_states, state_->next_states);
  return state_->download(pass.outputs, state_->evaluated);
}

ConstMatrixView TorchEngine::forward(const NetworkInput& input, Gradient wanted, Mode mode) {
  const GradientScope scope(Record::yes);
  std::optional<BorrowedGenerators> generators;
  if (mode == Mode::training && state_->graph.is_random()) {
    generators.emplace(state_->graph.device(), state_->random.bits());
  }
  state_->recorded = state_->run(input, mode, wanted);
  return state_->download(state_->recorded.outputs, state_->forwarded);
}

void TorchEngine::backward(ConstMatrixView output_gradient) {
  const GradientScope scope(Record::no);
  std::vector<at::Tensor> parts = state_->differentiate(output_gradient, state_->leaves);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].defined()) parts[i] = at::zeros_like(state_->leaves[i]);
    parts[i] = (state_->graph.parameters()[i].transposed ? parts[i].t() : parts[i]).reshape({-1});
  }
  at::Tensor whole = state_->block.gradient().tensor();
  at::cat_out(whole, parts);
}

ConstMatrixView TorchEngine::input_gradient(ConstMatrixView output_gradient) {
  const GradientScope scope(Record::no);
  const at::Tensor leaf = state_->recorded.differentiated;
  const at::Tensor gradient = state_->differentiate(output_gradient, {leaf}).front();
  return state_->download((gradient.defined() ? gradient : at::zeros_like(leaf)).flatten(1),
                          state_->input_gradient);
}

const std::vector<Parameter<TorchArray>>& TorchEngine::parameters() const {
  return state_->parameters;
}
const std::vector<Parameter<TorchArray>>& TorchEngine::buffers() const { return state_->buffers; }
const Parameter<TorchArray>& TorchEngine::block() const { return state_->block; }

ConstMatrixView TorchEngine::next_states() const { return state_->next_states; }
Random* TorchEngine::random() const {
  return state_->graph.is_random() ? &state_->random : nullptr;
}
Transfers*& TorchEngine::transfers() const { return state_->transfers; }
Precision TorchEngine::precision() const { return state_->precision; }
std::string TorchEngine::device() const { return state_->graph.device().str(); }
::torch::nn::Module* TorchEngine::module() const { return state_->graph.trunk_module(); }

}  // namespace tandem::detail
