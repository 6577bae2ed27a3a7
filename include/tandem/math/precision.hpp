#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tandem/math/instruction_set.hpp"

namespace tandem {

/// The numbers that a backend multiplies. Weights, sums and saved files are float32 with either.
enum class Precision : std::uint8_t {
  float32,
  /// Each factor of a matrix product is rounded to 8 significant bits. A processor without the
  /// instructions for it uses float32, and the agent's log says so.
  bfloat16,
};
constexpr std::array<std::string_view, 2> names_of(Precision /*precision*/) {
  return {"float32", "bfloat16"};
}

namespace detail {

/// Why this processor will not multiply in that precision. It is empty if it will.
std::string_view obstacle_to(Precision precision, InstructionSet set);

}  // namespace detail
}  // namespace tandem
