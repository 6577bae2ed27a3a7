#include "tandem/agent/detail/acting_network.hpp"

#include "models/observation_statistics.hpp"
#include "policy/policy_data.hpp"
#include "policy/policy_spec_json.hpp"

namespace tandem::detail {

ActingNetwork::ActingNetwork(PolicySpec spec, std::unique_ptr<AnyNetwork> network,
                             std::optional<HostArray> log_deviations)
    : spec_(std::move(spec)),
      layout_(spec_.layout()),
      heads_(spec_.heads()),
      network_(std::move(network)),
      log_deviations_(std::move(log_deviations).value_or(HostArray(heads_.deviations()))) {
  if (!spec_.normalized) return;
  standardizer_ = Standardizer::covering(layout_);
  if (standardizer_.words.empty()) {
    refuse("normalize_observations applies to real fields, and the observation is ",
           describe(spec_.environment.observation), "; leave it out");
  }
}

ConstMatrixView ActingNetwork::outputs(ConstMatrixView observations, MatrixView states) {
  if (!spec_.normalized) return network_->step(observations, states);
  standardized_.assign(observations);
  standardize_rows(standardizer_, layout_, standardized_);
  return network_->step(standardized_, states);
}

void ActingNetwork::save(WeightSnapshot& out) const {
  out.version = version_;
  network_->save(out.network);
  out.log_deviations.assign(log_deviations().begin(), log_deviations().end());
  out.standardizer = standardizer_;
}

void ActingNetwork::load(const WeightSnapshot& in) {
  version_ = in.version;
  network_->load(in.network);
  log_deviations_.write(in.log_deviations);
  standardizer_ = in.standardizer;
}

void ActingNetwork::persist(Archive& archive) {
  archive.add("version", version_);
  network_->persist(archive, "network");
  archive.array("log_deviations", log_deviations_.span());
  archive.array<float>(means_name, standardizer_.means);
  archive.array<float>(scales_name, standardizer_.scales);
}

void ActingNetwork::adopt(const Policy& policy) {
  const PolicyData& data = data_of(policy);
  require_same_policy(spec_, data.spec);
  Weights weights = data.weights;
  weights.erase(means_name);
  weights.erase(scales_name);
  network_->write(weights);
  standardizer_ = data.standardizer;
}

void ActingNetwork::become(const Policy& policy) {
  adopt(policy);
  if (const auto& learned = data_of(policy).log_deviations; !learned.empty())
    log_deviations_.write(learned);
}

Policy ActingNetwork::policy() const {
  Weights weights = network_->read();
  if (spec_.normalized) add_standardizer(weights, standardizer_);
  const auto learned = spec_.kind == PolicyKind::stochastic ? log_deviations() : std::span<float>();
  return make_policy(spec_, std::move(weights),
                     [&](const NetworkSpec&) { return network_->twin(); },
                     {learned.begin(), learned.end()});
}

}  // namespace tandem::detail
