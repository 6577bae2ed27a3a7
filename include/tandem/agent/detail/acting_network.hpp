#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tandem/models/detail/normalizer.hpp"
#include "tandem/policy/policy.hpp"

namespace tandem::detail {

/// All that learning changes in an acting network, in host memory, on its way to a copy.
struct WeightSnapshot {
  /// The learner's count of updates.
  std::int64_t version = 0;
  std::vector<float> network{};
  std::vector<float> log_deviations{};
  Standardizer standardizer{};
};

/// The policy network with its normaliser and its heads: the learner's own, or a copy that only
/// acts.
class ActingNetwork {
 public:
  /// `log_deviations` is the learner's array where they are learned; a copy makes its own.
  ActingNetwork(PolicySpec spec, std::unique_ptr<AnyNetwork> network,
                std::optional<HostArray> log_deviations = {});

  const PolicySpec& spec() const { return spec_; }
  const RowLayout& layout() const { return layout_; }
  const Heads& heads() const { return heads_; }
  AnyNetwork& network() const { return *network_; }
  std::span<const float> log_deviations() const { return log_deviations_.span(); }
  Standardizer& standardizer() { return standardizer_; }

  std::int64_t version() const { return version_; }
  void set_version(std::int64_t version) { version_ = version; }

  /// The network's outputs for rows as they were observed. Advances `states` in place.
  ConstMatrixView outputs(ConstMatrixView observations, MatrixView states);

  void save(WeightSnapshot& out) const;
  void load(const WeightSnapshot& in);
  Policy policy() const;
  /// Takes the weights and the normalisation of a policy with the same spec.
  void adopt(const Policy& policy);
  /// The same with its deviations, so that `policy` gives it back.
  void become(const Policy& policy);
  void set_log_deviations(std::span<const float> values) { log_deviations_.write(values); }
  void persist(Archive& archive);

 private:
  PolicySpec spec_;
  RowLayout layout_;
  Heads heads_;
  std::unique_ptr<AnyNetwork> network_;
  HostArray log_deviations_;
  Standardizer standardizer_;
  std::int64_t version_ = 0;
  Matrix standardized_;
};

}  // namespace tandem::detail
