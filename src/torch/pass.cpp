#include "torch/pass.hpp"

#include <torch/nn/module.h>

#include <cmath>

#include "tandem/math/detail/kernels.hpp"
#include "torch/autocast.hpp"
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
    if (longest_ == 1) return rows;
    const at::Tensor indices = staging({std::ssize(which)}, at::kLong, device_);
    std::ranges::copy(which, indices.data_ptr<Index>());
    return rows.index_select(0, send(indices, device_));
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
        settings_(settings) {}

  TorchPass run() {
    values_.reserve(plan_.nodes.size());
    for (const Node& each : plan_.nodes) {
      values_.push_back({std::visit(*this, each.operation), each.readers});
      for (const std::size_t read : each.inputs) {
        if (--values_[read].readers_left == 0) values_[read].tensor.reset();
      }
    }
    pass_.outputs = values_.back().tensor;
    return std::move(pass_);
  }

  at::Tensor operator()(const op::Encode& encode) {
    const PlannedInput& field = plan_.inputs[encode.input];
    if (field.field.kind == Kind::byte) return encode_bytes(field);
    const at::Tensor values =
        written([&](MatrixView to) { plan_.encode(field, input_.observations, to); });
    return plan_.spec.actions == 0 ? mark(values) : values;
  }
  at::Tensor operator()(const op::Presence& presence) const {
    return written([&](MatrixView to) {
      plan_.find_entities(plan_.inputs[presence.input], input_.observations, to);
    });
  }
  at::Tensor operator()(const op::Actions& /*actions*/) {
    const at::Tensor drawn = kept({input_.actions.data(), rows_});
    return mark(drawn.defined()
                    ? drawn.to(graph_.device(), at::kFloat, /*non_blocking=*/false, /*copy=*/true)
                    : upload(input_.actions, graph_.device()));
  }
  at::Tensor operator()(const op::Reshape& /*reshape*/) const {
    return node().form == Form::flat ? input().flatten(1) : input().unflatten(1, node().shape);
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
    return in_precision([&] { return at::matmul(input(), weights); }) + bias;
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
    const std::array kernel{pool.window.down.kernel, pool.window.across.kernel};
    const std::array stride{pool.window.down.stride, pool.window.across.stride};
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
    const auto own = [&] {
      return source.readers > 1 || source.is<op::Module>() ? input().clone() : input();
    };
    switch (activate.activation) {
      case Activation::identity:
        break;
      case Activation::relu:
        return own().relu_();
      case Activation::tanh:
        return own().tanh_();
      case Activation::silu:
        return at::silu(input());
      case Activation::gelu:
        return at::gelu(input());
      case Activation::elu:
        at::Tensor values = own();
        return at::elu_(values);
    }
    return input();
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
  at::Tensor operator()(const op::Add& /*add*/) const { return input(0) + input(1); }

  at::Tensor operator()(const op::Recur& recur) {
    const PaddedSequences sequences(input_, graph_.device());
    const auto [outputs, memory] = run_cell(recur, sequences.pad(input()));
    if (sequences.longest() == 1)
      pass_.next_states = memory.defined() ? at::cat({outputs[0], memory[0]}, 1) : outputs[0];
    return sequences.unpad(outputs);
  }

  at::Tensor operator()(const op::Module& planned) const {
    const BuiltModule& built = graph_.module(planned);
    built.module->train(training_);
    const at::Tensor output = in_precision(
        [&] { return built.forward(input(), node().inputs.size() > 1 ? input(1) : at::Tensor()); });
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
  const at::Tensor& input(std::size_t which = 0) const {
    return values_[node().inputs[which]].tensor;
  }
  const at::Tensor& parameter(std::size_t index) const { return graph_.parameters()[index].tensor; }

  template <class Work>
  at::Tensor in_precision(const Work& work) const {
    if (settings_.precision == Precision::float32) return work();
    const Autocast autocast(graph_.device());
    const at::Tensor result = work();
    return result.defined() && result.scalar_type() == at::kBFloat16 ? result.to(at::kFloat)
                                                                     : result;
  }

  at::Tensor kept(const TorchQueue::Source& source) const {
    return settings_.queue != nullptr ? settings_.queue->find(source) : at::Tensor();
  }

  /// The node's value, which `write` makes on the host.
  template <class Write>
  at::Tensor written(const Write& write) const {
    const at::Tensor host = staging({rows_, node().size()}, at::kFloat, graph_.device());
    write(MatrixView(host.data_ptr<float>(), rows_, node().size()));
    return send(host, graph_.device());
  }

  /// Bytes cross to the device as they are, at a quarter of the size of floats, and once for all
  /// the networks that read a batch.
  at::Tensor bytes_of(const PlannedInput& field) const {
    const TorchQueue::Source source{input_.observations.data(), rows_, field.offset};
    at::Tensor bytes = kept(source);
    if (bytes.defined() && bytes.device() == graph_.device() && bytes.size(1) == field.size)
      return bytes;
    const at::Tensor host = staging({rows_, field.size}, at::kByte, graph_.device());
    auto* next = host.data_ptr<std::uint8_t>();
    for (Index row = 0; row < rows_; ++row)
      next = plan_.copy_bytes(field, input_.observations.row(row), next);
    bytes = send(host, graph_.device());
    if (settings_.queue != nullptr) settings_.queue->keep(source, bytes);
    return bytes;
  }

  at::Tensor encode_bytes(const PlannedInput& field) const {
    at::Tensor values = bytes_of(field).to(at::kFloat).div_(field.rescale);
    if (field.shift != 0) values.sub_(field.shift);
    if (field.clips()) values.clamp_(field.low, field.high);
    return values;
  }

  at::Tensor mark(const at::Tensor& leaf) {
    if (settings_.wanted != Gradient::input) return leaf;
    pass_.differentiated = leaf.set_requires_grad(true);
    // A module may work in place on its input, which a leaf forbids.
    return graph_.has_modules() ? leaf.clone() : leaf;
  }

  /// An image in one dimension goes through as one line of two.
  at::Tensor planes() const { return input().dim() == 3 ? input().unsqueeze(2) : input(); }
  at::Tensor from_planes(const at::Tensor& result) const {
    return input().dim() == 3 ? result.squeeze(2) : result;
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
  std::vector<Value> values_;  // Of the nodes so far.
  TorchPass pass_;
};

}  // namespace

TorchPass run_pass(const Graph& graph, const NetworkInput& input, const PassSettings& settings) {
  return TorchRunner(graph, input, settings).run();
}

}  // namespace tandem::detail
