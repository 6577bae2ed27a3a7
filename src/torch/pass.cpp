#include "torch/pass.hpp"

#include <cmath>

#include "tandem/math/detail/kernels.hpp"
#include "torch/autocast.hpp"
#include "torch/module_pass.hpp"
#include "torch/observations.hpp"
#include "torch/transfer.hpp"

namespace tandem::detail {
namespace {

/// cuDNN warns on every call unless a cell's weights are, in this order, a storage of their own.
std::vector<at::Tensor> in_one_storage(std::vector<at::Tensor> weights) {
  std::vector<at::Tensor> flat(weights.size());
  std::ranges::transform(weights, flat.begin(),
                         [](const at::Tensor& part) { return part.reshape({-1}); });
  const at::Tensor whole = at::cat(flat);
  Index offset = 0;
  for (at::Tensor& part : weights)
    part = whole.narrow(0, std::exchange(offset, offset + part.numel()), part.numel())
               .view(part.sizes());
  return weights;
}

/// Sequences side by side, padded to one length. The padding comes after each, so it changes no
/// real output.
class PaddedSequences {
 public:
  PaddedSequences(const NetworkInput& input, const at::Device& device)
      : device_(device),
        count_(input.states.rows()),
        longest_(input.lengths.empty() ? 1 : std::ranges::max(input.lengths)),
        row_of_place_(longest_ * count_) {
    for (Index sequence = 0; longest_ > 1 && sequence < count_; ++sequence) {
      for (Index t = 0; t < input.lengths[sequence]; ++t) {
        row_of_place_[t * count_ + sequence] = std::ssize(place_of_row_);
        place_of_row_.push_back(t * count_ + sequence);
      }
    }
  }

  Index longest() const { return longest_; }
  /// As [time, sequence, features].
  at::Tensor pad(const at::Tensor& rows) const {
    return pick(rows, row_of_place_).reshape({longest_, count_, -1});
  }
  at::Tensor unpad(const at::Tensor& steps) const {
    return pick(steps.reshape({longest_ * count_, -1}), place_of_row_);
  }

 private:
  at::Tensor pick(const at::Tensor& rows, const std::vector<Index>& which) const {
    return longest_ == 1 ? rows : rows.index_select(0, upload(which, device_));
  }

  at::Device device_;
  Index count_;
  Index longest_;
  std::vector<Index> row_of_place_;
  std::vector<Index> place_of_row_;
};

/// Every value has its node's shape, after the batch.
class TorchRunner {
 public:
  TorchRunner(const Graph& graph, const NetworkInput& input, const PassSettings& settings)
      : graph_(graph),
        plan_(graph.plan()),
        input_(input),
        rows_(input.observations.rows()),
        training_(settings.mode == Mode::training),
        settings_(settings),
        observations_(plan_, input.observations, graph.device(), settings.transfers) {}

  TorchPass run() {
    values_.reserve(plan_.nodes.size());
    for (const Node& each : plan_.nodes) {
      values_.push_back({std::visit(*this, each.operation), each.readers});
      for (const std::size_t read : each.inputs) {
        if (--values_[read].readers_left == 0) values_[read].tensor.reset();
      }
    }
    pass_.outputs = widened(values_.back().tensor);
    return std::move(pass_);
  }

  at::Tensor operator()(const op::Encode& encode) {
    const at::Tensor values = observations_.encoded(plan_.inputs[encode.input]);
    return plan_.spec.actions == 0 ? mark(values) : values;
  }
  at::Tensor operator()(const op::Presence& presence) const {
    return observations_.presence(plan_.inputs[presence.input], node().size());
  }
  at::Tensor operator()(const op::Actions& /*actions*/) {
    const at::Tensor drawn =
        settings_.transfers != nullptr
            ? TorchQueue::of(*settings_.transfers).find({input_.actions.data(), rows_})
            : at::Tensor();
    return mark(drawn.defined()
                    ? drawn.to(graph_.device(), at::kFloat, /*non_blocking=*/false, /*copy=*/true)
                    : upload(input_.actions, graph_.device()));
  }
  at::Tensor operator()(const op::Reshape& /*reshape*/) const {
    return node().form == Form::flat ? unwidened().flatten(1)
                                     : unwidened().unflatten(1, node().shape);
  }
  at::Tensor operator()(const op::Join& /*join*/) const {
    std::vector<at::Tensor> parts(node().inputs.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = input(i);
    return at::cat(parts, 1);
  }
  at::Tensor operator()(const op::Linear& layer) const {
    const at::Tensor& weights = parameter(layer.parameters.weight);
    const at::Tensor& bias = parameter(layer.parameters.bias);
    // LibTorch rounds a product's result too, which would leave the outputs only three digits.
    const bool exact = settings_.precision == Precision::float32 || &node() == &plan_.nodes.back();
    if (exact && node().form == Form::flat) return at::addmm(bias, input(), weights);
    return in_precision([&] { return at::linear(unwidened(), weights.t(), bias); });
  }

  at::Tensor operator()(const op::Convolution& layer) const {
    const Window::Axis& down = layer.window.down;
    const Window::Axis& across = layer.window.across;
    const bool even = down.before == down.after && across.before == across.after;
    const at::Tensor weight = parameter(layer.parameters.weight);
    return from_planes(in_precision([&] {
      return at::conv2d(even ? planes() : padded(layer.window, 0),
                        weight.dim() == 3 ? weight.unsqueeze(2) : weight,
                        parameter(layer.parameters.bias), {down.stride, across.stride},
                        {even ? down.before : 0, even ? across.before : 0});
    }));
  }
  at::Tensor operator()(const op::Pool& pool) const {
    const Window::Axis& down = pool.window.down;
    const Window::Axis& across = pool.window.across;
    const std::array kernel{down.kernel, across.kernel};
    const std::array stride{down.stride, across.stride};
    // LibTorch's own padding saves a copy, but reaches only half a window.
    const auto fits = [](const Window::Axis& axis) {
      return axis.before == axis.after && 2 * axis.before <= axis.kernel;
    };
    if (pool.type == PoolType::max && fits(down) && fits(across))
      return from_planes(at::max_pool2d(planes(), kernel, stride, {down.before, across.before}));
    return from_planes(pool.type == PoolType::max
                           ? at::max_pool2d(padded(pool.window, -infinity), kernel, stride)
                           : at::avg_pool2d(padded(pool.window, 0), kernel, stride));
  }
  at::Tensor operator()(const op::PoolEntities& pool) const {
    const at::Tensor present = input(1).view({rows_, input().size(1), -1, 1});
    if (pool.type == PoolType::average)
      return ((input() * present).sum(2) / present.sum(2).clamp_min(1)).flatten(1);
    return (std::get<0>(at::max(masked(input(), present), 2)) * present.amax(2)).flatten(1);
  }
  at::Tensor operator()(const op::Attend& attend) const {
    // Each part is [batch, frame, head, entity, feature].
    const auto parts = input().unflatten(3, {3 * attend.heads, -1}).transpose(2, 3).chunk(3, 2);
    const at::Tensor scores = at::matmul(parts[0], parts[1].transpose(3, 4)) /
                              std::sqrt(static_cast<double>(parts[0].size(4)));
    const at::Tensor shares =
        masked(scores, input(1).view({rows_, input().size(1), 1, 1, -1})).softmax(4);
    return at::matmul(shares, parts[2]).transpose(2, 3).flatten(3);
  }

  at::Tensor operator()(const op::Activate& activate) const {
    // A module may need what it returned for its backward pass.
    const Node& source = plan_.nodes[node().inputs[0]];
    const bool in_place = source.readers == 1 && !source.is<op::Module>();
    switch (activate.activation) {
      case Activation::identity:
        break;
      case Activation::relu:
        return in_place ? unwidened().relu_() : unwidened().relu();
      case Activation::tanh:
        return in_place ? unwidened().tanh_() : unwidened().tanh();
      case Activation::silu:
        return at::silu(unwidened());
      case Activation::gelu:
        return at::gelu(unwidened());
      case Activation::elu:
        at::Tensor values = unwidened();
        return in_place ? at::elu_(values) : at::elu(values);
    }
    return unwidened();
  }
  at::Tensor operator()(const op::LayerNorm& norm) const {
    return at::layer_norm(input(), {node().channels()}, parameter(norm.parameters.weight),
                          parameter(norm.parameters.bias), norm_epsilon);
  }
  at::Tensor operator()(const op::BatchNorm& norm) const {
    // One value a channel has no variance, so it goes by the running statistics.
    const bool learns = training_ && rows_ * node().positions() > 1;
    return at::batch_norm(input(), parameter(norm.parameters.weight),
                          parameter(norm.parameters.bias), graph_.buffers()[norm.mean].tensor,
                          graph_.buffers()[norm.variance].tensor, learns, op::BatchNorm::momentum,
                          norm_epsilon, /*cudnn_enabled=*/true);
  }
  at::Tensor operator()(const op::Dropout& dropout) const {
    return at::dropout(input(), dropout.share, training_);
  }
  at::Tensor operator()(const op::Add& /*add*/) const { return unwidened(0) + unwidened(1); }

  at::Tensor operator()(const op::Recur& recur) {
    const PaddedSequences sequences(input_, graph_.device());
    const auto [outputs, memory] = run_cell(recur, sequences.pad(input()));
    if (sequences.longest() == 1)
      pass_.next_states = memory.defined() ? at::cat({outputs[0], memory[0]}, 1) : outputs[0];
    return sequences.unpad(outputs);
  }

  at::Tensor operator()(const op::Module& planned) const {
    const at::Tensor output = widened(in_precision([&] {
      return run_module(graph_.module(planned), settings_.mode, input(),
                        node().inputs.size() > 1 ? input(1) : at::Tensor());
    }));
    if (!output.defined() || output.dim() == 0 || output.size(0) != rows_ ||
        output.numel() != rows_ * node().size() || output.scalar_type() != at::kFloat) {
      refuse("a module returned ", output.defined() ? output.sizes().vec() : Shape(),
             ", but float32 values of ", Shape{rows_, node().size()}, " are needed");
    }
    return output.reshape({rows_, node().size()});
  }

 private:
  struct Value {
    at::Tensor tensor;
    int readers_left;
  };

  const Node& node() const { return plan_.nodes[values_.size()]; }
  /// In bfloat16 if a product left it so. Operations that lose next to nothing by it take it as it
  /// is, which halves their traffic.
  const at::Tensor& unwidened(std::size_t which = 0) const {
    return values_[node().inputs[which]].tensor;
  }
  at::Tensor input(std::size_t which = 0) const { return widened(unwidened(which)); }
  static at::Tensor widened(const at::Tensor& values) {
    return values.defined() && values.scalar_type() == at::kBFloat16 ? values.to(at::kFloat)
                                                                     : values;
  }
  const at::Tensor& parameter(std::size_t index) const { return graph_.parameters()[index].tensor; }

  template <class Work>
  at::Tensor in_precision(const Work& work) const {
    if (settings_.precision == Precision::float32) return work();
    const Autocast autocast(graph_.device());
    return work();
  }

  at::Tensor mark(const at::Tensor& leaf) {
    if (settings_.wanted != Gradient::input) return leaf;
    pass_.differentiated = leaf.set_requires_grad(true);
    // A module may work in place on its input, which a leaf forbids.
    return graph_.has_modules() ? leaf.clone() : leaf;
  }

  /// An image in one dimension goes through as one line of two.
  at::Tensor planes() const {
    return unwidened().dim() == 3 ? unwidened().unsqueeze(2) : unwidened();
  }
  at::Tensor from_planes(const at::Tensor& result) const {
    return unwidened().dim() == 3 ? result.squeeze(2) : result;
  }
  at::Tensor padded(const Window& window, double value) const {
    const std::array ends{window.across.before, window.across.after, window.down.before,
                          window.down.after};
    return std::ranges::max(ends) > 0 ? at::constant_pad_nd(planes(), ends, value) : planes();
  }
  /// Finite, so that an empty list gives no NaN.
  static at::Tensor masked(const at::Tensor& values, const at::Tensor& present) {
    return values.masked_fill(present == 0, -1e30);
  }

  /// The outputs at every time, and an LSTM's last memory.
  std::pair<at::Tensor, at::Tensor> run_cell(const op::Recur& recur,
                                             const at::Tensor& steps) const {
    const auto state = [&, units = node().size()](Index part) {
      return upload(input_.states.column_range(part * units, units), graph_.device()).unsqueeze(0);
    };
    if (recur.cell == Cell::mingru) {
      const auto gates =
          at::linear(steps, parameter(recur.of_input.weight), parameter(recur.of_input.bias))
              .chunk(2, 2);
      const auto updates = gates[0].sigmoid().unbind();
      std::vector<at::Tensor> outputs = gates[1].unbind();
      at::Tensor last = state(0)[0];
      for (std::size_t t = 0; t < outputs.size(); ++t)
        outputs[t] = last = at::lerp(last, outputs[t], updates[t]);
      return {at::stack(outputs), {}};
    }
    std::vector weights{parameter(recur.of_input.weight), parameter(recur.of_state->weight),
                        parameter(recur.of_input.bias), parameter(recur.of_state->bias)};
    if (!graph_.device().is_cpu()) weights = in_one_storage(std::move(weights));
    const bool recorded =
        c10::GradMode::is_enabled();  // cuDNN goes backward only after "training".
    if (recur.cell == Cell::gru) {
      return {std::get<0>(at::gru(steps, state(0), weights, /*has_biases=*/true, /*num_layers=*/1,
                                  /*dropout=*/0, recorded, /*bidirectional=*/false,
                                  /*batch_first=*/false)),
              {}};
    }
    const auto result =
        at::lstm(steps, {state(0), state(1)}, weights, /*has_biases=*/true, /*num_layers=*/1,
                 /*dropout=*/0, recorded, /*bidirectional=*/false, /*batch_first=*/false);
    return {std::get<0>(result), std::get<2>(result)};
  }

  const Graph& graph_;
  const Plan& plan_;
  const NetworkInput& input_;
  Index rows_;
  bool training_;
  PassSettings settings_;
  ObservationSender observations_;
  std::vector<Value> values_;  // Of the nodes so far.
  TorchPass pass_;
};

}  // namespace

TorchPass run_pass(const Graph& graph, const NetworkInput& input, const PassSettings& settings) {
  return TorchRunner(graph, input, settings).run();
}

}  // namespace tandem::detail
