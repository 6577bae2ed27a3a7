// Compiled once for each instruction set, which TANDEM_SET names.

#include "math/kernels/multiply.hpp"

namespace tandem::detail {

namespace set = TANDEM_SET;

extern const Kernels TANDEM_TABLE;
constinit const Kernels TANDEM_TABLE = {
    .set = InstructionSet::TANDEM_SET,
    .multiply = set::multiply,
    .column_sums = set::column_sums,
    .activate = set::activate,
    .apply_derivative = set::apply_derivative,
    .layer_norm = set::layer_norm,
    .layer_norm_backward = set::layer_norm_backward,
    .moment_step = set::moment_step,
    .apply = set::apply,
    .mix = set::mix,
    .squared_norm = set::squared_norm,
    .spin = set::spin,
};

}  // namespace tandem::detail
