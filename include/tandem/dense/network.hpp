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
  explicit DenseNetwork(const NetworkSpec& wanted, std::uint64_t seed = 0,
                        Precision precision = Precision::float32)
      : CheckedNetwork(wanted, seed, Set, precision) {}

  DenseNetwork twin() const { return matched(DenseNetwork(*this, std::nullopt)); }

 private:
  friend Random* random_of(DenseNetwork& network) { return network.engine().random(); }
  friend detail::BlockSupport<DenseNetwork>;

  /// Drawing weights that a twin overwrites would take long for wide orthogonal layers.
  DenseNetwork(const DenseNetwork& like, std::nullopt_t no_seed)
      : CheckedNetwork(like.spec(), no_seed, Set, like.engine().precision()) {}
};

template <InstructionSet Set>
struct detail::BlockSupport<DenseNetwork<Set>> {
  static constexpr bool has_lanes = true;
  static constexpr bool defers = false;
  static Lanes& lanes(DenseNetwork<Set>& network) { return network.engine().lanes(); }
};

/// The dense backend. `Dense` is the one that picks its kernels at run time.
template <InstructionSet Set>
struct BasicDense {
  using Network = DenseNetwork<Set>;
  static constexpr std::string_view name = "dense";

  BasicDense() = default;
  /// `Ppo agent(spec, options, Dense(Precision::bfloat16))`.
  explicit BasicDense(Precision precision) : precision_(precision) {}

  Network network(const NetworkSpec& spec, std::uint64_t seed) const {
    return Network(spec, seed, precision_);
  }

 private:
  friend std::string_view notice_of(const BasicDense& backend) {
    return detail::obstacle_to(backend.precision_, Set);
  }

  Precision precision_ = Precision::float32;
};

static_assert(Backend<Dense>);

}  // namespace tandem
