#include "tandem/dense/detail/engine.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "dense/program.hpp"

namespace tandem::detail {
namespace {

/// A small block's activations stay in cache. But each block also reads all the weights and adds a
/// whole gradient, which takes enough arithmetic to pay for. A convolution has that in fewer rows.
Index rows_for_training(const Plan& plan) {
  return std::clamp<Index>(static_cast<Index>(1024 * plan.weight_count() / plan.multiply_adds()),
                           32, 256);
}

}  // namespace

struct DenseEngine::State final : Lanes {
  /// What one block of a batch is trained in.
  struct Lane {
    explicit Lane(const State& network)
        : weights(network.weights.with_own_gradient()),
          program(*network.plan, weights, network.arithmetic) {}

    DenseWeights weights;
    Program program;
    Random random;
    bool has_gradient = false;
  };

  State(std::shared_ptr<const Plan> planned, std::optional<std::uint64_t> seed, Arithmetic wanted)
      : plan(std::move(planned)),
        arithmetic(wanted),
        weights(*plan, seed, arithmetic.set),
        recorded(*plan, weights, arithmetic),
        random(seed.value_or(0)),
        row_work(static_cast<Index>(plan->multiply_adds())),
        evaluated_rows(
            std::clamp<Index>((1 << 20) / static_cast<Index>(plan->activation_count()), 64, 256)),
        trained_rows(rows_for_training(*plan)) {
    passing.emplace_back(*plan, weights, arithmetic);
    next_states.resize(0, plan->state_size);
  }

  void evaluate_blocks(const NetworkInput& input, std::span<const Index> lengths, Index blocks);

  /// Batch norm takes its statistics from the whole batch.
  Index block_rows(Mode mode) const override {
    return mode == Mode::training && !plan->buffers.empty() ? 0 : trained_rows;
  }
  void open(Index count, Mode mode) override;
  ConstMatrixView evaluate(Index lane, const NetworkInput& input) override {
    return passing[lane].evaluate(input);
  }
  ConstMatrixView forward(Index lane, Index block, const NetworkInput& input) override;
  void backward(Index lane, ConstMatrixView output_gradient) override {
    lanes[lane]->program.backward(output_gradient);
    lanes[lane]->has_gradient = true;
  }
  ConstMatrixView input_gradient(Index lane, ConstMatrixView output_gradient) override {
    return lanes[lane]->program.input_gradient(output_gradient);
  }
  void collect() override;

  std::shared_ptr<const Plan> plan;
  Arithmetic arithmetic;
  DenseWeights weights;
  Program recorded;
  std::deque<Program> passing;  // One for each thread.
  Random random;
  Index row_work;
  /// A long batch is evaluated in blocks too.
  Index evaluated_rows;
  Index trained_rows;
  Matrix outputs;
  Matrix next_states;

  std::vector<std::unique_ptr<Lane>> lanes;  // Each is made by the first thread that needs it.
  /// Each block's dropout has a stream of its own under it. It is unset in evaluation mode.
  std::optional<std::uint64_t> dropout_seed;
  bool collected = false;
  std::vector<const float*> made;  // The lanes' gradients, as they are collected.
};

void DenseEngine::State::open(Index count, Mode mode) {
  while (std::ssize(passing) < count) passing.emplace_back(*plan, weights, arithmetic);
  lanes.resize(std::max<std::size_t>(lanes.size(), count));
  for (const auto& lane : lanes) {
    if (lane) lane->has_gradient = false;
  }
  dropout_seed = mode == Mode::training ? std::optional(random.bits()) : std::nullopt;
  collected = false;
}

ConstMatrixView DenseEngine::State::forward(Index lane, Index block, const NetworkInput& input) {
  if (!lanes[lane]) lanes[lane] = std::make_unique<Lane>(*this);
  Lane& own = *lanes[lane];
  if (dropout_seed) own.random = Random(derive_seed(*dropout_seed, block));
  return own.program.forward(input, dropout_seed ? &own.random : nullptr, Program::Input::stays);
}

/// Each thread takes some of the weights, as in the optimizer's step.
void DenseEngine::State::collect() {
  made.clear();
  for (const auto& lane : lanes) {
    if (lane && std::exchange(lane->has_gradient, false))
      made.push_back(lane->weights.block.gradient().span().data());
  }
  if (made.empty()) return;
  constexpr Index cache_line = 16;
  const std::span<float> total = weights.block.gradient().span();
  const Index work = std::ssize(total) * std::ssize(made) * work_of_a_step;
  const Index parts = share_count(std::ssize(total), cache_line, work);
  const Kernels& set = kernels(arithmetic.set);
  parallel_for(parts, work, [&](Index part) {
    const auto [first, count] = Share(part, parts, std::ssize(total), cache_line);
    if (!collected) std::copy_n(made.front() + first, count, &total[first]);
    for (const float* own : std::span(made).subspan(collected ? 0 : 1))
      set.mix(count, &total[first], 1, own + first, 1);
  });
  collected = true;
}

/// A block has whole sequences. Without `lengths`, each row is one.
void DenseEngine::State::evaluate_blocks(const NetworkInput& input, std::span<const Index> lengths,
                                         Index blocks) {
  const Index rows = input.observations.rows();
  const Index sequences = lengths.empty() ? rows : std::ssize(lengths);
  const auto rows_of = [&](Index first, Index count) {
    return lengths.empty() ? count
                           : std::accumulate(&lengths[first], &lengths[first] + count, Index{0});
  };
  outputs.resize(rows, plan->spec.outputs);
  next_states.resize(sequences, plan->state_size);
  const Index parts = share_count(blocks, 1, rows * row_work);
  while (std::ssize(passing) < parts) passing.emplace_back(*plan, weights, arithmetic);
  parallel_for(parts, rows * row_work, [&](Index part) {
    const Share mine(part, parts, blocks, 1);
    Index row = rows_of(0, Share(mine.first, blocks, sequences, 1).first);
    for (Index block = mine.first; block < mine.first + mine.length; ++block) {
      const auto [first, count] = Share(block, blocks, sequences, 1);
      const Index own_rows = rows_of(first, count);
      NetworkInput some{input.observations.row_range(row, own_rows)};
      if (input.actions.columns() > 0) some.actions = input.actions.row_range(row, own_rows);
      if (plan->state_size > 0) some.states = input.states.row_range(first, count);
      if (!lengths.empty()) some.lengths = lengths.subspan(first, count);
      copy_rows(passing[part].evaluate(some), outputs.view().row_range(row, own_rows));
      if (plan->state_size > 0)
        copy_rows(passing[part].next_states(), next_states.view().row_range(first, count));
      row += own_rows;
    }
  });
}

DenseEngine::DenseEngine(const std::shared_ptr<const Plan>& plan, std::optional<std::uint64_t> seed,
                         InstructionSet set, Precision precision)
    : state_(std::make_unique<State>(plan, seed, Arithmetic{set, precision})) {}
DenseEngine::DenseEngine(DenseEngine&&) noexcept = default;
DenseEngine& DenseEngine::operator=(DenseEngine&&) noexcept = default;
DenseEngine::~DenseEngine() = default;

ConstMatrixView DenseEngine::evaluate(const NetworkInput& input) {
  // Fewer sequences than this would leave a cell's products too thin.
  constexpr Index fewest_sequences = 12;
  State& state = *state_;
  const Index rows = input.observations.rows();
  if (rows > state.evaluated_rows) {
    const auto lengths = state.plan->state_size > 0 ? input.lengths : std::span<const Index>();
    Index blocks = (rows + state.evaluated_rows - 1) / state.evaluated_rows;
    if (!lengths.empty())
      blocks = std::clamp<Index>(std::ssize(lengths) / fewest_sequences, 1, blocks);
    state.evaluate_blocks(input, lengths, blocks);
    return state.outputs;
  }
  const ConstMatrixView outputs = state.passing.front().evaluate(input);
  if (state.plan->state_size > 0) state.next_states.assign(state.passing.front().next_states());
  return outputs;
}

ConstMatrixView DenseEngine::forward(const NetworkInput& input, Gradient /*wanted*/, Mode mode) {
  return state_->recorded.forward(input, mode == Mode::training ? &state_->random : nullptr,
                                  Program::Input::goes);
}
void DenseEngine::backward(ConstMatrixView output_gradient) {
  state_->recorded.backward(output_gradient);
}
ConstMatrixView DenseEngine::input_gradient(ConstMatrixView output_gradient) {
  return state_->recorded.input_gradient(output_gradient);
}

const std::vector<Parameter<HostArray>>& DenseEngine::parameters() const {
  return state_->weights.parameters;
}
const std::vector<Parameter<HostArray>>& DenseEngine::buffers() const {
  return state_->weights.buffers;
}
const Parameter<HostArray>& DenseEngine::block() const { return state_->weights.block; }
ConstMatrixView DenseEngine::next_states() const { return state_->next_states; }
Lanes& DenseEngine::lanes() const { return *state_; }
Precision DenseEngine::precision() const { return state_->arithmetic.precision; }
Random* DenseEngine::random() const {
  return state_->plan->find<op::Dropout>() != nullptr ? &state_->random : nullptr;
}

}  // namespace tandem::detail
