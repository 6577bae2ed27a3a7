#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/matrix.hpp"
#include "tandem/core/random.hpp"
#include "tandem/nn/parameter.hpp"
#include "tandem/nn/spec.hpp"

namespace tandem {

/// A batch in host memory, a sample a row. A network copies what it needs of it.
struct NetworkInput {
  /// Packed rows, in which masks and byte fields take a byte an element. `Agent::network_input`
  /// builds them.
  ConstMatrixView observations{};
  /// A critic's second input.
  ConstMatrixView actions{};
  /// A recurrent network's state at the start of each sequence, `state_size()` wide.
  ConstMatrixView states{};
  /// The rows are sequences of these lengths, one after another. Empty means one row each.
  std::span<const Index> lengths{};
};

/// Which call will follow a forward pass: `backward` or `input_gradient`.
enum class Gradient : std::uint8_t { parameters, input };

/// Whether `forward` drops units and learns batch statistics.
enum class Mode : std::uint8_t { training, evaluation };

/// The seam between algorithms and backends. A loss is computed on the host from the outputs, and
/// the network carries its gradient back.
///
/// A returned view lives until the next call of the same function, or the network's end. Each
/// `forward` allows one `backward` or `input_gradient`, and `evaluate` may come in between.
/// One thread at a time may use a network.
template <class N>
concept Network =
    std::movable<N> && Array<typename N::Array> &&
    requires(N& network, const N& fixed, const NetworkInput& input, ConstMatrixView gradient) {
      // Records nothing, and always runs as in evaluation mode.
      { network.evaluate(input) } -> std::same_as<ConstMatrixView>;
      { network.forward(input, Gradient::parameters) } -> std::same_as<ConstMatrixView>;
      // Overwrites the parameters' gradients.
      network.backward(gradient);
      // The gradient at the actions, or without actions at the observations. Leaves the parameters'
      // alone.
      { network.input_gradient(gradient) } -> std::same_as<ConstMatrixView>;
      network.set_mode(Mode::training);

      { fixed.parameters() } -> std::convertible_to<std::vector<Parameter<typename N::Array>>>;
      { fixed.buffers() } -> std::convertible_to<std::vector<Parameter<typename N::Array>>>;
      // All the parameters as one, for an optimizer.
      { fixed.block() } -> std::convertible_to<Parameter<typename N::Array>>;
      // An equal network that shares nothing with this one.
      { fixed.twin() } -> std::same_as<N>;
      { fixed.spec() } -> std::convertible_to<NetworkSpec>;

      // 0 unless it is recurrent.
      { fixed.state_size() } -> std::same_as<Index>;
      // Each row's state after the last `evaluate` whose sequences had one row each.
      { fixed.next_states() } -> std::same_as<ConstMatrixView>;
    };

/// A maker of networks, which every algorithm takes as its template argument.
template <class B>
concept Backend = std::copyable<B> && Network<typename B::Network> &&
                  requires(const B& backend, const NetworkSpec& spec, std::uint64_t seed) {
                    { backend.network(spec, seed) } -> std::same_as<typename B::Network>;
                  };

namespace detail {

/// By name and in PyTorch's layout, so that neither the backend nor the device shows.
template <Network N>
void persist(Archive& archive, std::string_view name, N& network) {
  archive.group(name, [&] {
    for (const auto& parameter : StateOf<N>::list(network)) persist(archive, parameter);
    if constexpr (requires { random_of(network); }) {
      if (Random* random = random_of(network)) archive.add("random", *random);
    }
  });
}

}  // namespace detail

template <InstructionSet Set>
struct BasicDense;
/// The backend of Tandem's own kernels.
using Dense = BasicDense<InstructionSet::automatic>;
using DefaultBackend = Dense;

}  // namespace tandem
