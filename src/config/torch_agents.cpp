#include "tandem/config/detail/torch_agents.hpp"

namespace tandem {

TANDEM_DETAIL_STOCK_ALGORITHMS(TANDEM_DETAIL_COMPILE, Torch)
template void add_backend<Torch>(Registry& registry);

}  // namespace tandem
