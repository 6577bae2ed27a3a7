#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tandem {

/// `gelu` is the exact one, with the error function, as is PyTorch's default.
enum class Activation : std::uint8_t { identity, relu, tanh, elu, silu, gelu };
constexpr std::array<std::string_view, 6> names_of(Activation /*activation*/) {
  return {"identity", "relu", "tanh", "elu", "silu", "gelu"};
}

}  // namespace tandem
