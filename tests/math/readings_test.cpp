// The kernels that check and normalise observations, at every length and at every place.

#include <cfenv>

#include "math/layer_kernels.hpp"
#include "support/testing.hpp"

namespace tandem::test {

#ifdef FE_INVALID
constexpr int invalid_flag = FE_INVALID;
#else  // WebAssembly has no such flag, and no trap.
constexpr int invalid_flag = 0;
#endif

TEST_CASE("One bad number is found wherever it lies, and none past the end is read", "[math]") {
  for (const InstructionSet set : available_sets()) {
    const detail::RowKernels& rows = detail::row_kernels(set);
    for (const Index count : {0, 1, 3, 4, 7, 8, 15, 16, 17, 33, 64, 70, 131}) {
      const std::vector<float> lows(count + 1, 0);
      const std::vector<float> highs(count + 1, 255);
      std::vector<std::uint8_t> bytes(count + 1);
      for (Index place = 0; place <= count; ++place) {
        for (const float bad : {not_a_number, -infinite, 256.0F, -1.0F, 0.5F, 1e-30F, 8388608.0F}) {
          std::vector<float> values(count + 1, 255);
          values[place] = bad;
          const bool inside = place < count;
          INFO(detail::name_of(set) << ": " << bad << " at " << place << " of " << count);
          std::feclearexcept(invalid_flag);
          REQUIRE(rows.all_finite(values.data(), count) == (!inside || std::isfinite(bad)));
          REQUIRE(rows.narrow(values.data(), count, bytes.data()) == !inside);
          REQUIRE(std::fetestexcept(invalid_flag) == 0);  // A host may trap it.
          REQUIRE(detail::layer_kernels(set).any_outside(values.data(), count, lows.data(),
                                                         highs.data()) ==
                  (inside && (bad < 0 || bad > 255)));
        }
      }
    }
    std::vector<float> values(256);
    std::iota(values.begin(), values.end(), 0.0F);
    values.front() = -0.0F;
    std::vector<std::uint8_t> bytes(256);
    CHECK(rows.narrow(values.data(), 256, bytes.data()));
    CHECK(std::ranges::equal(bytes, values));
  }
}

TEST_CASE("The normaliser's kernels match plain loops", "[math]") {
  Random random(4);
  for (const InstructionSet set : available_sets()) {
    for (const Index count : {1, 3, 8, 13, 16, 37, 131}) {
      const Matrix given = random_matrix(3, count + 1, random);
      const Matrix moments = random_matrix(2, count, random);
      Matrix found = given;
      Matrix expected = given;
      detail::layer_kernels(set).standardize({&found(0, 0), 3, count, count + 1},
                                             moments.row(0).data(), moments.row(1).data(), 1.5F);
      const std::vector<double> centres(moments.row(0).begin(), moments.row(0).end());
      std::vector<double> sums(count, 1);
      std::vector<double> squares(count, 2);
      detail::layer_kernels(set).add_deviations(given.row(0).data(), count, centres.data(),
                                                sums.data(), squares.data());
      for (Index i = 0; i < count; ++i) {
        for (Index row = 0; row < 3; ++row)
          expected(row, i) =
              std::clamp((given(row, i) - moments(0, i)) * moments(1, i), -1.5F, 1.5F);
        const double deviation = given(0, i) - centres[i];
        CHECK(distance({sums[i], squares[i]}, {1 + deviation, 2 + deviation * deviation}) < 1e-7);
      }
      CHECK(flat(found) == flat(expected));
    }
  }
}

}  // namespace tandem::test
