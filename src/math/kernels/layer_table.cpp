// Compiled once for each instruction set.

#include "math/kernels/attention.hpp"
#include "math/kernels/cells.hpp"
#include "math/kernels/columns.hpp"
#include "math/kernels/image.hpp"
#include "math/kernels/readings.hpp"

namespace tandem::detail {

namespace set = TANDEM_SET;

extern const LayerKernels TANDEM_TABLE;
constinit const LayerKernels TANDEM_TABLE = {
    .lstm_backward = set::lstm_backward,
    .gru_backward = set::gru_backward,
    .mingru_backward = set::mingru_backward,
    .fold = set::fold,
    .pool_backward = set::pool_backward,
    .attend_backward = set::attend_backward,
    .widen = set::widen,
    .blend_columns = set::blend_columns,
    .column_products = set::column_products,
    .any_outside = set::any_outside,
    .standardize = set::standardize,
    .add_deviations = set::add_deviations,
};

}  // namespace tandem::detail
