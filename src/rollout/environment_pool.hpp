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
  /// `request` has the run's seed, whether evaluation draws, and where warnings go.
  EnvironmentPool(PolicySpec spec, const EnvironmentSource& source, BatchRequest request);

  /// Gives the next training environment that number.
  void number_from(Index first) { request_.first = first; }

  /// The caller's own batch, or the only copy that there can be, if it has the `wanted` size.
  EnvironmentBatch* given(std::optional<Index> wanted = {}) const;
  /// A batch for each of at most that many steppers. Unless `wanted` is set, each has one
  /// environment.
  std::vector<EnvironmentBatch*> split(std::optional<Index> wanted, Index steppers);
  /// How many environments that would be.
  Index count_for(std::optional<Index> wanted, Index steppers) const {
    const EnvironmentBatch* own = given(wanted);
    return own != nullptr ? own->size() : wanted.value_or(steppers);
  }
  /// Several batches as one, whose parts the thread pool steps.
  EnvironmentBatch& join(const std::vector<EnvironmentBatch*>& parts, ThreadPool& threads);
  /// One more environment, with those overrides of its parameters.
  EnvironmentBatch& make_for_evaluation(const std::string& kwargs);
  /// Whether it has copied the caller's instance with no proof that the copies are independent.
  bool has_unproven_copies() const { return sharing_ == Sharing::unknown; }

 private:
  /// `purpose` is for the refusal, where there can be no more.
  EnvironmentBatch& make(const BatchRequest& request, std::string_view purpose);
  /// The batch itself, or a view of it with its fields in the agent's order.
  EnvironmentBatch& in_order(EnvironmentBatch& batch);

  PolicySpec spec_;
  const EnvironmentSource& source_;
  BatchRequest request_;
  std::optional<Sharing> sharing_;
  std::vector<std::unique_ptr<EnvironmentBatch>> owned_;
  EnvironmentBatch* given_ = nullptr;
};

std::unique_ptr<EnvironmentBatch> parallel_batch(const std::vector<EnvironmentBatch*>& batches,
                                                 ThreadPool& threads);

}  // namespace tandem::detail
