#pragma once

// The stock agents on the torch backend are compiled once, into tandem::torch.

#include "tandem/config/stock_algorithms.hpp"
#include "tandem/torch/network.hpp"

namespace tandem {

TANDEM_DETAIL_STOCK_ALGORITHMS(TANDEM_DETAIL_DECLARE, Torch)
extern template void add_backend<Torch>(Registry& registry);

}  // namespace tandem
