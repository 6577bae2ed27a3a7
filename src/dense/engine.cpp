#include "tandem/dense/detail/engine.hpp"

#include <algorithm>
#include <numeric>

#include "dense/program.hpp"

namespace tandem::detail {

struct DenseEngine::State {
  State(std::shared_ptr<const Plan> planned, std::uint64_t seed, InstructionSet wanted)
      : plan(std::move(planned)),
        set(wanted),
        weights(*plan, seed, set),
        recorded(*plan, weights, set),
        random(seed),
        row_work(static_cast<Index>(plan->multiply_adds())),
        block_rows(
            std::clamp<Index>((1 << 20) / static_cast<Index>(plan->activation_count()), 64, 256)) {
    passing.emplace_back(*plan, weights, set);
    next_states.resize(0, plan->state_size);
  }

  void evaluate_blocks(const NetworkInput& input, std::span<const Index> lengths, Index blocks);

  std::shared_ptr<const Plan> plan;
  InstructionSet set;
  DenseWeights weights;
  Program recorded;
  std::vector<Program> passing;  // One for each thread.
  Random random;
  Index row_work;
  /// A long batch is evaluated in blocks, whose activations stay in cache.
  Index block_rows;
  Matrix outputs;
  Matrix next_states;
};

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
  while (std::ssize(passing) < parts) passing.emplace_back(*plan, weights, set);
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

DenseEngine::DenseEngine(const std::shared_ptr<const Plan>& plan, std::uint64_t seed,
                         InstructionSet set)
    : state_(std::make_unique<State>(plan, seed, set)) {}
DenseEngine::DenseEngine(DenseEngine&&) noexcept = default;
DenseEngine& DenseEngine::operator=(DenseEngine&&) noexcept = default;
DenseEngine::~DenseEngine() = default;

ConstMatrixView DenseEngine::evaluate(const NetworkInput& input) {
  // Fewer sequences than this would leave a cell's products too thin.
  constexpr Index fewest_sequences = 12;
  State& state = *state_;
  const Index rows = input.observations.rows();
  if (rows > state.block_rows) {
    const auto lengths = state.plan->state_size > 0 ? input.lengths : std::span<const Index>();
    Index blocks = (rows + state.block_rows - 1) / state.block_rows;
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
  return state_->recorded.forward(input, mode == Mode::training ? &state_->random : nullptr);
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
Random* DenseEngine::random() const {
  return state_->plan->find<op::Dropout>() != nullptr ? &state_->random : nullptr;
}

}  // namespace tandem::detail
