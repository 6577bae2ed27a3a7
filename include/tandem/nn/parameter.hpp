#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tandem/core/detail/archive.hpp"
#include "tandem/core/detail/text.hpp"
#include "tandem/nn/array.hpp"

namespace tandem {

/// A copy of an array's numbers, row-major and in PyTorch's layout: a linear layer's weight is
/// [outputs, inputs].
struct ArrayData {
  Shape shape{};
  std::vector<float> values{};

  bool operator==(const ArrayData&) const = default;
};

/// Parameters and buffers by name, apart from any backend or device.
using Weights = std::map<std::string, ArrayData>;

namespace detail {

/// `transposed` holds a linear layer's weight as [inputs, outputs], and a convolution's as [places
/// in the kernel, inputs, outputs].
enum class Storage : std::uint8_t { as_shaped, transposed };

/// Reverses the three axes of [first, middle, the rest].
std::vector<float> reversed_axes(const std::vector<float>& values, Index first, Index middle);

/// Refuses `data` unless it has that shape and is finite.
void require_fit(const std::string& name, const Shape& shape, const ArrayData& data);

/// PyTorch's batch norm has one. Tandem's own does not, and passes over it.
inline bool is_batch_counter(std::string_view name) {
  return name.ends_with("num_batches_tracked");
}

/// Refuses `weights` unless they have exactly these names, batch counters aside, and each fits.
void require_all(const std::vector<std::pair<std::string, Shape>>& wanted, const Weights& weights);

}  // namespace detail

/// A named array with its gradient. It is a handle: copies share the numbers, which stay alive as
/// long as any handle does, and writing through one changes the network in place.
template <Array A = HostArray>
class Parameter {
 public:
  /// A parameter that stands alone, starting from `data`.
  Parameter(std::string name, const ArrayData& data)
    requires std::same_as<A, HostArray>
      : Parameter(std::move(name), data.shape, A(std::ssize(data.values)),
                  A(std::ssize(data.values))) {
    write(data);
  }

  /// Names existing arrays. A buffer has no gradient.
  Parameter(std::string name, Shape shape, A values, std::optional<A> gradient,
            detail::Storage storage = detail::Storage::as_shaped)
      : name_(std::move(name)),
        shape_(std::move(shape)),
        values_(std::move(values)),
        gradient_(std::move(gradient)),
        storage_(storage) {}

  const std::string& name() const { return name_; }
  const Shape& shape() const { return shape_; }

  ArrayData read() const { return read_from(values_); }
  ArrayData read_gradient() const { return read_from(gradient()); }

  /// Refuses another shape, and values that are not finite.
  void write(const ArrayData& data) const { write_to(values_, data); }
  void write_gradient(const ArrayData& data) const { write_to(gradient(), data); }

  /// The backend's own arrays, with their elements in the order that suits it.
  const A& values() const { return values_; }
  const A& gradient() const {
    if (!gradient_) detail::refuse("'", name_, "' is a buffer and has no gradient");
    return *gradient_;
  }

 private:
  /// Other numbers under the same name and in the same order.
  friend Parameter shaped_like(const Parameter& parameter, A values) {
    return {parameter.name_, parameter.shape_, std::move(values), std::nullopt, parameter.storage_};
  }

  ArrayData read_from(const A& array) const {
    std::vector<float> values(array.size());
    array.read(values);
    if (storage_ == detail::Storage::transposed)
      values = detail::reversed_axes(values, array.size() / (shape_[0] * shape_[1]), shape_[1]);
    return {shape_, std::move(values)};
  }

  void write_to(const A& array, const ArrayData& data) const {
    detail::require_fit(name_, shape_, data);
    if (storage_ == detail::Storage::transposed) {
      array.write(detail::reversed_axes(data.values, shape_[0], shape_[1]));
    } else {
      array.write(data.values);
    }
  }

  std::string name_;
  Shape shape_;
  A values_;
  std::optional<A> gradient_;
  detail::Storage storage_;
};

namespace detail {

/// Lists the parameters, then the buffers, of a type. The torch backend adds LibTorch's modules.
template <class T>
struct StateOf {
  static auto list(const T& network) {
    auto state = network.parameters();
    for (const auto& buffer : network.buffers()) state.push_back(buffer);
    return state;
  }
};

template <Array A>
void persist(Archive& archive, const Parameter<A>& parameter) {
  archive.bulk(parameter.name(),
               {parameter.shape(), [parameter] { return parameter.read().values; },
                [parameter](std::vector<float> values) {
                  parameter.write({parameter.shape(), std::move(values)});
                }});
}

template <Array A>
void write_all(const std::vector<Parameter<A>>& state, const Weights& weights) {
  std::vector<std::pair<std::string, Shape>> wanted;
  wanted.reserve(state.size());
  for (const Parameter<A>& parameter : state)
    wanted.emplace_back(parameter.name(), parameter.shape());
  require_all(wanted, weights);
  for (const Parameter<A>& parameter : state) parameter.write(weights.at(parameter.name()));
}

}  // namespace detail

/// Copies out every parameter and buffer of a network or a LibTorch module.
template <class T>
Weights read_weights(const T& network) {
  Weights weights;
  for (const auto& entry : detail::StateOf<T>::list(network))
    weights.emplace(entry.name(), entry.read());
  return weights;
}

/// Overwrites them all, or on any mismatch of names or shapes none. With `read_weights`, this
/// moves weights between backends.
template <class T>
void write_weights(T& network, const Weights& weights) {
  detail::write_all(detail::StateOf<std::remove_const_t<T>>::list(network), weights);
}

}  // namespace tandem
