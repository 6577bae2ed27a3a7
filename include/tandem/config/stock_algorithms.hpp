#pragma once

#include "tandem/config/detail/stock_list.hpp"
#include "tandem/config/registry.hpp"

namespace tandem {

/// Makes the stock algorithms available on a further backend: `add_backend<Torch>(registry)`.
template <Backend B>
void add_backend(Registry& registry) {
  TANDEM_DETAIL_STOCK_ALGORITHMS(TANDEM_DETAIL_REGISTER, B)
}

}  // namespace tandem
