#include "tandem/models/distribution_model.hpp"

namespace tandem::detail {

std::vector<Decoding> stochastic_decodings(const EnvironmentSpec& spec,
                                           const DistributionOptions& options) {
  std::vector<Decoding> decodings;
  for (const Field& field : checked(spec).action.fields()) {
    decodings.push_back(field.kind == Kind::real ? Decoding::gaussian : Decoding::categorical);
  }
  if (validated(options).initial_deviation && Heads(spec, decodings).deviations() == 0) {
    refuse("initial_deviation applies to Gaussian actions, and the action ", describe(spec.action),
           " has none; leave it out");
  }
  return decodings;
}

}  // namespace tandem::detail
