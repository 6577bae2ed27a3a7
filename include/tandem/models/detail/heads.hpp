#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/core/space.hpp"
#include "tandem/nn/detail/row_layout.hpp"

namespace tandem::detail {

/// How a network's outputs stand for one element of an action, and the *raw* action that the
/// learner counts in.
enum class Decoding : std::uint8_t {
  /// A logit. Raw: 0 or 1.
  bernoulli,
  /// A logit or a Q value for each choice. Raw: the choice, numbered from 0.
  categorical,
  /// A mean. Raw: in the environment's units, before it is clipped to the bounds.
  gaussian,
  /// Two numbers for alpha and beta. Raw: within [0, 1], which is stretched over the bounds.
  beta,
  /// A mean. Raw: the number whose tanh is stretched over the bounds.
  squashed_gaussian,
  /// A number to squash. Raw: within [-1, 1], which is stretched over the bounds.
  tanh,
};
constexpr std::array<std::string_view, 6> names_of(Decoding /*decoding*/) {
  return {"bernoulli", "categorical", "gaussian", "beta", "squashed_gaussian", "tanh"};
}

bool serves(Decoding decoding, const Field& field);
inline constexpr std::string_view distribution_advice =
    "use bernoulli for bools, categorical for integers or bools, gaussian for reals, and beta or "
    "squashed_gaussian for bounded reals";

struct Head {
  Decoding decoding = Decoding::categorical;
  /// Its columns of the network's outputs.
  Index first = 0;
  Index width = 1;
  /// Its bytes of the mask.
  Index mask_first = 0;
  Index mask_width = 0;
  /// Which of the free log-deviations is its own, if any is.
  std::optional<Index> deviation{};
  float low = 0;
  float high = 0;

  template <class T>
  std::span<T> of(std::span<T> outputs) const {
    return outputs.subspan(first, width);
  }
  Mask legal(Mask mask) const { return mask.subspan(mask_first, mask_width); }
};

/// A head for each element of an action. A network may have further outputs after theirs.
class Heads {
 public:
  /// `decodings` has one entry for each field of the action.
  Heads(const EnvironmentSpec& spec, std::span<const Decoding> decodings);

  Index size() const { return std::ssize(heads_); }
  const Head& operator[](Index element) const { return heads_[element]; }
  auto begin() const { return heads_.begin(); }
  auto end() const { return heads_.end(); }
  Index outputs() const { return outputs_; }
  Index deviations() const { return deviations_; }

  /// A categorical element's raw value as an index, refused when out of range.
  Index checked_choice(Index element, float raw) const {
    const Index count = heads_[element].width;
    if (raw >= 0 && raw < static_cast<float>(count)) return static_cast<Index>(raw);
    refuse("action[", element, "] is ", raw, ", but must be a choice from 0 to ", count - 1);
  }

  /// The deterministic raw action.
  void mode(std::span<const float> outputs, Mask mask, std::span<float> raw) const;
  /// Always within the bounds. The two spans may be the same.
  void to_environment(std::span<const float> raw, std::span<float> action) const;

 private:
  std::vector<Head> heads_;
  Index outputs_ = 0;
  Index deviations_ = 0;
};

}  // namespace tandem::detail
