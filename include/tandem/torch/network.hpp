#pragma once

// The torch backend. This header does not include LibTorch; `module.hpp` does.

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "tandem/nn/detail/checked_network.hpp"
#include "tandem/torch/detail/engine.hpp"

namespace tandem {

/// A network on LibTorch, on "cpu", "cuda" or "cuda:N". One seed gives the same first weights as
/// on the dense backend. Where `spec.options.module` is set, name its type as `Module` to reach it.
template <class Module = void>
class TorchNetwork : public detail::CheckedNetwork<detail::TorchEngine> {
 public:
  explicit TorchNetwork(const NetworkSpec& wanted, std::uint64_t seed = 0,
                        const std::string& on = "cpu", Precision precision = Precision::float32)
      : CheckedNetwork(wanted, seed, on, precision) {}

  TorchNetwork twin() const {
    return matched(TorchNetwork(spec(), 0, device(), engine().precision()));
  }
  std::string device() const { return engine().device(); }

  template <class Wanted = Module>
    requires(!std::is_void_v<Wanted>)
  Wanted& module() const {
    auto* found = dynamic_cast<Wanted*>(engine().module());
    if (found == nullptr) detail::refuse("this network was not built from a module of that type");
    return *found;
  }

 private:
  friend Random* random_of(TorchNetwork& network) { return network.engine().random(); }
  friend detail::BlockSupport<TorchNetwork>;
};

template <class Module>
struct detail::BlockSupport<TorchNetwork<Module>> {
  static constexpr bool has_lanes = false;
  static constexpr bool defers = true;
  static Transfers*& transfers(TorchNetwork<Module>& network) {
    return network.engine().transfers();
  }
};

/// The torch backend: `Ppo agent(spec, options, Torch("cuda"))`.
class Torch {
 public:
  using Network = TorchNetwork<>;
  static constexpr std::string_view name = "torch";

  Torch() = default;
  /// Refuses a device that this machine does not have.
  explicit Torch(std::string device, Precision precision = Precision::float32)
      : device_(detail::checked_device(std::move(device))), precision_(precision) {}

  Network network(const NetworkSpec& spec, std::uint64_t seed) const {
    return Network(spec, seed, device_, precision_);
  }

 private:
  friend std::string_view notice_of(const Torch& backend) {
    return detail::obstacle_to(backend.precision_, backend.device_);
  }

  std::string device_ = "cpu";
  Precision precision_ = Precision::float32;
};

static_assert(Backend<Torch>);

}  // namespace tandem
