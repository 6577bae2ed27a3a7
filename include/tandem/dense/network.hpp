#pragma once

#include <cstdint>

#include "tandem/dense/detail/engine.hpp"
#include "tandem/nn/detail/checked_network.hpp"

namespace tandem {

/// A network on Tandem's own kernels. It allocates only for a batch larger than any before. Name a
/// `Set` to pin its kernels.
template <InstructionSet Set = InstructionSet::automatic>
class DenseNetwork : public detail::CheckedNetwork<detail::DenseEngine> {
 public:
  explicit DenseNetwork(const NetworkSpec& wanted, std::uint64_t seed = 0)
      : CheckedNetwork(wanted, seed, Set) {}

  DenseNetwork twin() const { return matched(DenseNetwork(spec())); }

 private:
  friend Random* random_of(DenseNetwork& network) { return network.engine().random(); }
};

/// The dense backend. `Dense` is the one that picks its kernels at run time.
template <InstructionSet Set>
struct BasicDense {
  using Network = DenseNetwork<Set>;
  static constexpr std::string_view name = "dense";

  Network network(const NetworkSpec& spec, std::uint64_t seed) const { return Network(spec, seed); }
};

static_assert(Backend<Dense>);

}  // namespace tandem
