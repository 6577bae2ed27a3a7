#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tandem/core/random.hpp"
#include "tandem/nn/detail/plan.hpp"

namespace tandem::detail {
namespace {

/// Gram-Schmidt on Gaussian vectors, along whichever side is shorter.
void fill_orthogonal(MatrixView weights, double gain, Random& random) {
  const bool by_rows = weights.rows() <= weights.columns();
  const Index count = std::min(weights.rows(), weights.columns());
  const Index length = std::max(weights.rows(), weights.columns());
  std::vector<std::vector<double>> basis;
  for (Index i = 0; i < count; ++i) {
    std::vector<double> next(length);
    for (double& value : next) value = random.normal();
    const auto dot = [&](const std::vector<double>& other) {
      return std::inner_product(next.begin(), next.end(), other.begin(), 0.0);
    };
    for (const std::vector<double>& earlier : basis) {
      const double along = dot(earlier);
      for (Index k = 0; k < length; ++k) next[k] -= along * earlier[k];
    }
    const double norm = std::sqrt(dot(next));
    for (Index k = 0; k < length; ++k) {
      next[k] /= norm;
      (by_rows ? weights(i, k) : weights(k, i)) = static_cast<float>(gain * next[k]);
    }
    basis.push_back(std::move(next));
  }
}

void fill(const PlannedParameter& parameter, const NetworkOptions& options, Random& random,
          std::vector<float>& values) {
  using Start = PlannedParameter::Start;
  const Initializer initializer = options.initializer.value_or(Initializer::fan_in);
  if (parameter.start == Start::ones) std::ranges::fill(values, 1.0F);
  const bool drawn = parameter.start == Start::weight ||
                     (parameter.start == Start::bias && initializer == Initializer::fan_in);
  if (!drawn) return;

  using Place = PlannedParameter::Place;
  double scale = parameter.place == Place::last ? options.output_scale.value_or(1) : 1;
  // A residual block starts near the identity, so that a stack of them keeps its input's scale.
  if (parameter.place == Place::end_of_branch) scale = 0.1;
  const Index units = parameter.shape.front();
  if (initializer == Initializer::orthogonal) {
    fill_orthogonal({values.data(), units, std::ssize(values) / units},
                    parameter.place == Place::hidden ? std::numbers::sqrt2 : scale, random);
    return;
  }
  const auto fan_in = static_cast<double>(parameter.fan_in);
  const Index fan_out = std::ssize(values) / parameter.shape.at(parameter.shape.size() > 1 ? 1 : 0);
  double limit = std::sqrt(1 / fan_in);
  if (initializer == Initializer::he) limit = std::sqrt(6 / fan_in);
  if (initializer == Initializer::xavier)
    limit = std::sqrt(6 / (fan_in + static_cast<double>(fan_out)));
  for (float& value : values) value = static_cast<float>(scale * random.uniform(-limit, limit));
}

}  // namespace

Weights Plan::initial_weights(std::uint64_t seed) const {
  Random random(seed);
  Weights weights;
  for (const auto* list : {&parameters, &buffers}) {
    for (const PlannedParameter& parameter : *list) {
      ArrayData data{parameter.shape, std::vector<float>(element_count(parameter.shape))};
      fill(parameter, spec.options, random, data.values);
      weights.emplace(parameter.name, std::move(data));
    }
  }
  return weights;
}

}  // namespace tandem::detail
