#include "tandem/config/registry.hpp"
#include "tandem/mpi.hpp"

namespace tandem {

void add_mpi(Registry& registry) {
  detail::set_ranks(registry, [] { return std::make_unique<Mpi>(); });
}

}  // namespace tandem
