#include "rollout/frozen_policy.hpp"

#include <algorithm>
#include <bit>

#include "io/run_file_names.hpp"
#include "policy/sampling.hpp"
#include "tandem/dense/network.hpp"

namespace tandem::detail {
namespace {

std::unique_ptr<AnyNetwork> network_for(const PolicyData& data) {
  if (data.program) return network_maker(Dense())(data.spec.network_spec());
  const std::scoped_lock lock(data.mutex);
  return data.network->twin();
}

}  // namespace

Policy load_policy_or_run(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return Policy::load(path);
  if (const auto kept = path / policy_file; std::filesystem::exists(kept, ignored))
    return Policy::load(kept);
  refuse(path, " has no ", policy_file, "; for a run with several learners, give one's file");
}

FrozenPolicy::FrozenPolicy(const Policy& policy)
    : FrozenPolicy(policy, network_for(data_of(policy))) {}

FrozenPolicy::FrozenPolicy(Policy policy, std::unique_ptr<AnyNetwork> network)
    : policy_(std::move(policy)), network_(data_of(policy_).spec, std::move(network)) {
  network_.become(policy_);
  network_.network().set_mode(Mode::evaluation);
}

std::uint64_t FrozenPolicy::hash() const {
  std::uint64_t hash = 0;
  for (const auto& [name, array] : policy_.weights()) {
    for (const float value : array.values)
      hash = derive_seed(hash, std::bit_cast<std::uint32_t>(value));
  }
  return hash;
}

void FrozenPolicy::act(std::span<const Request> requests, double temperature) {
  const PolicyData& data = data_of(policy_);
  const RowLayout& layout = data.layout;
  const Index size = layout.spec().observation.size();
  const Index earlier = (layout.history() - 1) * size;
  rows_.resize(std::ssize(requests), layout.width());
  states_.resize(rows_.rows(), data.state_size);

  for (Index row = 0; row < rows_.rows(); ++row) {
    const Request& request = requests[row];
    std::vector<float>& memory = *request.memory;
    if (std::ssize(memory) != earlier + data.state_size) {
      memory.assign(earlier + data.state_size, 0);
      for (Index at = 0; at < earlier; at += size) copy_row(request.observation, &memory[at]);
    }
    for (Index frame = 0; frame < layout.history(); ++frame) {
      const bool newest = frame == layout.history() - 1;
      layout.pack(newest ? request.observation : std::span(memory).subspan(frame * size, size),
                  request.mask, RowLayout::State::live,
                  rows_.row(row).subspan(frame * layout.frame_width(), layout.frame_width()));
    }
    copy_row(std::span(memory).last(data.state_size), states_.row(row).data());
  }

  const ConstMatrixView outputs = network_.outputs(rows_, states_);
  for (Index row = 0; row < rows_.rows(); ++row) {
    const Request& request = requests[row];
    if (!all_finite(outputs.row(row)))
      throw DivergenceError("the policy's outputs are not finite for this observation");
    const Mask legal = layout.mask(rows_.row(row));
    data.heads.mode(outputs.row(row), legal, request.action);
    data.heads.to_environment(request.action, request.action);
    if (std::uint64_t random = request.seed; temperature > 0)
      ActionOutputs(data, outputs.row(row), legal)
          .sample(std::max(static_cast<float>(temperature), least_temperature), random,
                  request.action);

    const std::span memory(*request.memory);
    copy_row(states_.row(row), memory.last(data.state_size).data());
    if (earlier == 0) continue;
    std::shift_left(memory.begin(), memory.begin() + earlier, size);
    copy_row(request.observation, &memory[earlier - size]);
  }
}

}  // namespace tandem::detail
