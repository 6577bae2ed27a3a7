#include "tandem/dense/detail/engine.hpp"

#include <algorithm>

#include "tandem/platform/detail/parallel_for.hpp"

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
  // A long batch goes through in blocks whose activations stay in cache.
  constexpr Index block = 256;
  const Index rows = input.observations.rows();
  if (rows <= block) return program_.forward(weights(), input, passing_.front());
  outputs_.resize(rows, program_.plan().spec.outputs);
  const Index blocks = (rows + block - 1) / block;
  const Index work = rows * block_.values().size();
  const Index parts = share_count(blocks, 1, work);
  passing_.resize(std::max<std::size_t>(passing_.size(), parts));
  parallel_for(parts, work, [&](Index part) {
    const Share mine(part, parts, blocks, 1);
    for (Index i = mine.first; i < mine.first + mine.length; ++i) {
      const auto [first, count] = Share(i, blocks, rows, 1);
      NetworkInput some{input.observations.row_range(first, count)};
      if (input.actions.columns() > 0) some.actions = input.actions.row_range(first, count);
      copy_rows(program_.forward(weights(), some, passing_[part]),
                outputs_.view().row_range(first, count));
    }
  });
  return outputs_;
}

}  // namespace tandem::detail
