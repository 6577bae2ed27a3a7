// Compiled once for each instruction set.

#include "math/kernels/distributions.hpp"
#include "math/kernels/transpose.hpp"

namespace tandem::detail {

namespace set = TANDEM_SET;

extern const DistributionKernels TANDEM_TABLE;
constinit const DistributionKernels TANDEM_TABLE = {
    .bernoulli = set::family<set::BernoulliRows>,
    .categorical = set::family<set::CategoricalRows>,
    .gaussian = set::family<set::GaussianRows>,
    .squashed_gaussian = set::family<set::SquashedRows>,
    .beta = set::family<set::BetaRows>,
    .turn = set::turn,
};

}  // namespace tandem::detail
