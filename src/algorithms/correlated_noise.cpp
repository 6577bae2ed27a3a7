#include "tandem/algorithms/detail/correlated_noise.hpp"

#include <cmath>

#include "tandem/math/detail/drawn_actions.hpp"

namespace tandem::detail {

CorrelatedNoise::CorrelatedNoise(std::int64_t steps) {
  for (std::int64_t faster = 1; faster < steps; faster *= 4)
    kept_.push_back(std::exp(-static_cast<double>(faster) / static_cast<double>(steps)));
}

ConstMatrixView CorrelatedNoise::draw(MatrixView states, Index action_size, Random& random) {
  draw_normal(noise_, states.rows(), action_size, random);
  const double share = 1 / std::sqrt(static_cast<double>(kept_.size() + 1));
  for (Index row = 0; !white() && row < states.rows(); ++row) {
    float* process = states.row(row).data();
    for (float& noise : noise_.row(row)) {
      double sum = noise;
      for (const double usually_kept : kept_) {
        // A process starts as wide as it goes on, or an episode's first steps would explore less.
        const double kept = *process == 0 ? 0 : usually_kept;
        *process =
            static_cast<float>(kept * *process + std::sqrt(1 - kept * kept) * random.normal());
        sum += *process++;
      }
      noise = static_cast<float>(share * sum);
    }
  }
  return noise_;
}

}  // namespace tandem::detail
