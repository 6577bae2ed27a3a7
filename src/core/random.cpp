#include "tandem/core/random.hpp"

namespace tandem {
namespace {

/// Marsaglia and Tsang's ziggurat (2000): the half bell under layers of equal area. Layer i reaches
/// out to `edges[i]`, and lies wholly under the curve as far as `edges[i + 1]`.
struct Ziggurat {
  static constexpr std::size_t layers = 256;
  static constexpr double tail_start = 3.6541528853610088;
  static constexpr double area = 0.00492867323399;

  static double bell(double x) { return std::exp(-x * x / 2); }

  Ziggurat() {
    edges[0] = area / bell(tail_start);  // The lowest layer stands for the tail too.
    edges[1] = tail_start;
    for (std::size_t i = 2; i < layers; ++i)
      edges[i] = std::sqrt(-2 * std::log(area / edges[i - 1] + bell(edges[i - 1])));
    for (std::size_t i = 0; i <= layers; ++i) heights[i] = bell(edges[i]);
  }

  std::array<double, layers + 1> edges{};
  std::array<double, layers + 1> heights{};
};

double beyond(double start, Random& random) {
  while (true) {
    const double further = -std::log(1 - random.uniform()) / start;
    if (-2 * std::log(1 - random.uniform()) > further * further) return start + further;
  }
}

}  // namespace

double Random::normal() {
  static const Ziggurat table;
  while (true) {
    // The low bits pick a layer, and the high ones a signed place in it.
    const std::uint64_t drawn = bits();
    const std::size_t layer = drawn % Ziggurat::layers;
    const double x =
        static_cast<double>(static_cast<std::int64_t>(drawn) >> 11) * 0x1p-52 * table.edges[layer];
    if (std::abs(x) < table.edges[layer + 1]) return x;
    if (layer == 0) return std::copysign(beyond(Ziggurat::tail_start, *this), x);
    if (uniform(table.heights[layer], table.heights[layer + 1]) < Ziggurat::bell(x)) return x;
  }
}

}  // namespace tandem
