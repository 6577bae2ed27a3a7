#include <set>

#include "math/bfloat16_kernels.hpp"
#include "support/testing.hpp"

namespace tandem::test {
namespace {

double as_it_is(float x) { return x; }

/// Eight significant bits, with a tie going to the even number.
double as_bfloat16(float x) {
  int exponent = 0;
  const double fraction = std::frexp(double{x}, &exponent);
  return std::ldexp(std::nearbyint(256 * fraction), exponent - 8);
}

double plain_entry(const detail::Product& p, Index i, Index j, double (*read)(float)) {
  double sum = p.bias != nullptr ? p.bias[j] : 0;
  for (Index k = 0; k < p.depth; ++k) {
    sum += read(p.a[i * p.a_row_stride + k * p.a_depth_stride]) *
           read(p.b[p.b_transposed ? j * p.b_stride + k : k * p.b_stride + j]);
  }
  const double y = p.outputs != nullptr ? p.outputs[i * p.c_stride + j] : 0;
  const std::array values{sum, std::max(sum, 0.0), std::tanh(sum), sum > 0 ? sum : std::expm1(sum)};
  const std::array derivatives{1.0, y > 0 ? 1.0 : 0.0, 1 - y * y, y > 0 ? 1 : y + 1};
  const auto kind = static_cast<std::size_t>(p.activation);
  return p.outputs != nullptr ? sum * derivatives.at(kind) : values.at(kind);
}

template <class Multiply>
void check_products(const Multiply& multiply, double (*read)(float), Index fewest_columns) {
  const std::array<Index, 16> sizes{1, 2, 3, 5, 7, 8, 12, 16, 17, 31, 40, 64, 65, 100, 131, 200};
  Random random(6);
  const auto size = [&] { return sizes.at(random.below(sizes.size())); };
  for (int trial = 0; trial < 500; ++trial) {
    detail::Product p{.rows = size(), .columns = size(), .depth = size()};
    // Deep enough for several panels with any kernels.
    if (trial % 10 == 0)
      p = {.rows = 1 + p.rows % 30, .columns = 1 + p.columns % 90, .depth = 1000 + p.depth};
    p.columns = std::max(p.columns, fewest_columns);
    const bool a_transposed = random.below(2) == 0;
    p.b_transposed = random.below(2) == 0;
    p.activation = static_cast<Activation>(random.below(4));
    const Index gap = random.below(3);
    const Matrix a = random_matrix(a_transposed ? p.depth : p.rows,
                                   (a_transposed ? p.rows : p.depth) + gap, random);
    const Matrix b = random_matrix(p.b_transposed ? p.columns : p.depth,
                                   (p.b_transposed ? p.depth : p.columns) + gap, random);
    const Matrix extra = random_matrix(p.rows, p.columns + gap, random);
    Matrix c = random_matrix(p.rows, p.columns + gap, random);
    Matrix scratch(p.depth, detail::widest_panel);
    p.a = a.flat().data();
    p.a_row_stride = a_transposed ? 1 : a.columns();
    p.a_depth_stride = a_transposed ? a.columns() : 1;
    p.b = b.flat().data();
    p.b_stride = b.columns();
    p.c = c.flat().data();
    p.c_stride = c.columns();
    (random.below(2) == 0 ? p.bias : p.outputs) = extra.flat().data();
    p.scratch = scratch.flat().data();

    Matrix expected = c;
    for (Index i = 0; i < p.rows * p.columns; ++i) {
      expected(i / p.columns, i % p.columns) =
          static_cast<float>(plain_entry(p, i / p.columns, i % p.columns, read));
    }
    multiply(p);
    CAPTURE(trial);
    REQUIRE(distance(c.flat(), expected.flat()) < (p.depth > 1000 ? 1e-3 : 2e-4));
  }
}

}  // namespace

TEST_CASE("Every kind of product matches a plain loop and stays within its columns", "[math]") {
  for (const InstructionSet set : available_sets()) {
    INFO(detail::name_of(set));
    check_products(detail::kernels(set).multiply, as_it_is, 1);
  }
}

TEST_CASE("A bfloat16 product is the plain one of its rounded factors", "[math]") {
  std::set<const detail::Bfloat16Kernels*> tables;
  for (const InstructionSet set : available_sets())
    tables.insert({&detail::emulated_bfloat16_kernels(set), detail::bfloat16_kernels(set)});
  tables.erase(nullptr);
  for (const detail::Bfloat16Kernels* table : tables) {
    const auto multiply = [&](const detail::Product& product) {
      std::vector<float> pairs(detail::room_for_pairs(product), not_a_number);
      table->multiply(product, pairs.data());
    };
    check_products(multiply, as_bfloat16, 16);
  }
}

TEST_CASE("The vector functions match the standard library's, and stay within their array",
          "[math]") {
  using detail::Function;
  for (const InstructionSet set : available_sets()) {
    for (const Function function : {Function::exp, Function::tanh, Function::log_tanh_derivative}) {
      std::vector<float> values;
      std::vector<double> expected;
      for (int i = 0; i <= 202; ++i) {
        const double x = values.emplace_back(static_cast<float>(std::pow(i - 101, 3) / 20'000));
        expected.push_back(std::array{std::exp(x), std::tanh(x), -2 * std::log(std::cosh(x))}.at(
            static_cast<std::size_t>(function)));
      }
      expected.back() = values.back();
      detail::kernels(set).apply(function, 202, values.data());
      CHECK(distance(values, expected) < 1e-6);
    }
  }
}

TEST_CASE("A sum does not depend on where its numbers lie in memory", "[math]") {
  Random random(7);
  const std::vector<float> values = flat(random_matrix(1, 1001, random));
  for (const InstructionSet set : available_sets()) {
    const double expected = detail::kernels(set).squared_norm(1001, values.data());
    CHECK(distance(expected,
                   std::inner_product(values.begin(), values.end(), values.begin(), 0.0)) < 1e-6);
    for (int shift = 1; shift < 16; ++shift) {
      std::vector<float> moved(shift);
      moved.insert(moved.end(), values.begin(), values.end());
      CHECK(detail::kernels(set).squared_norm(1001, &moved[shift]) == expected);
    }
  }
}

}  // namespace tandem::test
