#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tandem {

enum class Activation : std::uint8_t { identity, relu, tanh, elu };
constexpr std::array<std::string_view, 4> names_of(Activation /*activation*/) {
  return {"identity", "relu", "tanh", "elu"};
}

}  // namespace tandem
