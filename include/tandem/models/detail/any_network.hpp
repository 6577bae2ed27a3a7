#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "tandem/nn/detail/blocks.hpp"
#include "tandem/nn/network.hpp"

namespace tandem::detail {

/// A network of any backend, as far as acting and the drivers need it.
class AnyNetwork {
 public:
  virtual ~AnyNetwork() = default;

  /// Advances `states`, a row for each observation, in place.
  virtual ConstMatrixView step(ConstMatrixView observations, MatrixView states) = 0;
  virtual Index state_size() const = 0;
  virtual Index parameter_count() const = 0;
  virtual bool has_buffers() const = 0;
  virtual void set_mode(Mode mode) = 0;
  /// A forward pass that only serves, in training mode, to move batch norm's statistics.
  virtual void forward(const NetworkInput& input) = 0;
  /// The parameters and then the buffers, flat, for another network of the same backend and spec.
  virtual void save(std::vector<float>& out) const = 0;
  virtual void load(std::span<const float> in) = 0;
  virtual Weights read() const = 0;
  virtual void write(const Weights& weights) = 0;
  virtual void persist(Archive& archive, std::string_view name) = 0;
  virtual std::unique_ptr<AnyNetwork> twin() const = 0;
};

/// `Held` is a network, or a reference to one that outlives this.
template <class Held>
class ErasedNetwork final : public AnyNetwork {
 public:
  explicit ErasedNetwork(Held network) : network_(std::forward<Held>(network)) {}

  ConstMatrixView step(ConstMatrixView observations, MatrixView states) override {
    const ConstMatrixView outputs =
        network_.evaluate({.observations = observations, .states = states});
    if (states.columns() > 0) copy_rows(network_.next_states(), states);
    return outputs;
  }
  Index state_size() const override { return network_.state_size(); }

  Index parameter_count() const override { return network_.block().values().size(); }
  bool has_buffers() const override { return !network_.buffers().empty(); }
  void set_mode(Mode mode) override { network_.set_mode(mode); }
  void forward(const NetworkInput& input) override {
    // The block never waits for its outputs, so they stay on a device.
    std::vector<char> no_scratch(1);
    Blocks().start(input).add(network_).run(
        no_scratch, [&](const RowBlock& block, char) { block.forward(network_, block.input); });
  }
  void save(std::vector<float>& out) const override {
    out.clear();
    each_array([&](const auto& array) {
      out.resize(out.size() + array.size());
      array.read(std::span(out).last(array.size()));
    });
  }
  void load(std::span<const float> in) override {
    each_array([&](const auto& array) {
      array.write(in.first(array.size()));
      in = in.subspan(array.size());
    });
  }
  Weights read() const override { return read_weights(network_); }
  void write(const Weights& weights) override { write_weights(network_, weights); }
  void persist(Archive& archive, std::string_view name) override {
    detail::persist(archive, name, network_);
  }
  std::unique_ptr<AnyNetwork> twin() const override {
    return std::make_unique<ErasedNetwork<std::remove_reference_t<Held>>>(network_.twin());
  }

 private:
  template <class Body>
  void each_array(const Body& body) const {
    body(network_.block().values());
    for (const auto& buffer : network_.buffers()) body(buffer.values());
  }

  Held network_;
};

/// Takes over a temporary, and refers to a named network.
template <class N>
std::unique_ptr<AnyNetwork> erase(N&& network) {
  return std::make_unique<ErasedNetwork<N>>(std::forward<N>(network));
}

}  // namespace tandem::detail
