// Compiled once for each instruction set.

#include "math/kernels/attention.hpp"
#include "math/kernels/cells.hpp"
#include "math/kernels/image.hpp"
#include "math/kernels/readings.hpp"
#include "math/kernels/row.hpp"
#include "math/kernels/transpose.hpp"

namespace tandem::detail {

namespace set = TANDEM_SET;

extern const RowKernels TANDEM_TABLE;
constinit const RowKernels TANDEM_TABLE = {
    .pack = set::row_pack,
    .linear = set::row_linear,
    .activate = set::activate,
    .layer_norm = set::layer_norm,
    .lstm = set::lstm_cell,
    .gru = set::gru_cell,
    .mingru = set::mingru_cell,
    .transpose = set::transpose,
    .unfold = set::unfold,
    .pool = set::pool,
    .attend = set::attend,
    .all_finite = set::all_finite,
    .narrow = set::narrow,
};

}  // namespace tandem::detail
