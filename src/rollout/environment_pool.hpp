#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "env/shared_state.hpp"
#include "platform/thread_pool.hpp"
#include "tandem/env/detail/source.hpp"
#include "tandem/models/detail/policy_spec.hpp"

namespace tandem::detail {

/// Makes and owns the environments of a run in this process.
class EnvironmentPool {
 public:
  EnvironmentPool(PolicySpec spec, const EnvironmentSource& source);

  /// The caller's own batch, if there is one and it has the `wanted` size.
  EnvironmentBatch* given(std::optional<Index> wanted = {}) const;
  /// A batch for each of at most that many steppers. Unless `wanted` is set, each has one
  /// environment.
  std::vector<EnvironmentBatch*> split(std::optional<Index> wanted, Index steppers);
  /// Several batches as one, whose parts the thread pool steps.
  EnvironmentBatch& join(const std::vector<EnvironmentBatch*>& parts, ThreadPool& threads);
  /// `purpose` is for the refusal, where there is no factory.
  EnvironmentBatch& make(Index size, std::string_view purpose);
  /// Whether it has copied the caller's instance with no proof that the copies are independent.
  bool has_unproven_copies() const { return sharing_ == Sharing::unknown; }

 private:
  /// The batch itself, or a view of it with its fields in the agent's order.
  EnvironmentBatch& in_order(EnvironmentBatch& batch);

  PolicySpec spec_;
  const EnvironmentSource& source_;
  std::optional<Sharing> sharing_;
  std::vector<std::unique_ptr<EnvironmentBatch>> owned_;
  EnvironmentBatch* given_;
};

std::unique_ptr<EnvironmentBatch> parallel_batch(const std::vector<EnvironmentBatch*>& batches,
                                                 ThreadPool& threads);

}  // namespace tandem::detail
