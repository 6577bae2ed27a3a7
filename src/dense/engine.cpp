#include "tandem/dense/detail/engine.hpp"

#include <algorithm>

namespace tandem::detail {
namespace {

Parameter<HostArray> make_block(const Program& program) {
  const HostArray weights = program.make_block();
  return {"block", {weights.size()}, weights, program.make_block()};
}

}  // namespace

DenseEngine::DenseEngine(const std::shared_ptr<const Plan>& plan, std::uint64_t seed,
                         InstructionSet set)
    : program_(plan, set),
      block_(make_block(program_)),
      parameters_(program_.name_parts(block_.values(), block_.gradient())) {
  write_all(parameters_, plan->initial_weights(seed));
}

ConstMatrixView DenseEngine::evaluate(const NetworkInput& input) {
  // A long batch goes through in pieces whose activations stay in cache.
  constexpr Index piece = 384;
  const Index rows = input.observations.rows();
  if (rows <= piece) return program_.forward(weights(), input, passing_);
  outputs_.resize(0, 0);
  for (Index first = 0; first < rows; first += piece) {
    const Index count = std::min(piece, rows - first);
    NetworkInput part{input.observations.row_range(first, count)};
    if (input.actions.columns() > 0) part.actions = input.actions.row_range(first, count);
    outputs_.append(program_.forward(weights(), part, passing_));
  }
  return outputs_;
}

}  // namespace tandem::detail
