#include "support/testing.hpp"
#include "tandem/math/detail/moments.hpp"

namespace tandem::test {

TEST_CASE("Losses have their textbook values", "[math]") {
  CHECK(SquaredError()(-3).value == 9);
  CHECK(Huber()(0.5F).value == 0.125F);
  CHECK(Huber()(-3).value == 2.5F);
  CHECK(Huber{.threshold = 2}(-3).value == 4);
  CHECK(distance(clipped_surrogate(1.5F, 2, 0.2F).value, -2.4) < 1e-6);
  CHECK(clipped_surrogate(1.5F, -2, 0.2F).value == 3);
  CHECK(clipped_squared_error(5, 1, 0, 0.5F).value == 2.25F);
}

TEST_CASE("Losses' gradients match finite differences on each of their pieces", "[math]") {
  const auto check = [](float x, const auto& loss) {
    CHECK(distance(loss(x).gradient, finite_difference(x, [&] { return loss(x).value; })) < 1e-3);
  };
  for (const float x : {-2.5F, -0.4F, -0.1F, 0.1F, 0.4F, 2.5F}) {
    check(x, SquaredError());
    check(x, Huber{.threshold = 2});
    check(x, [](float value) { return clipped_squared_error(value, 0, 1, 0.3F); });
    for (const float advantage : {-2.0F, 2.0F}) {
      check(x, [&](float log_ratio) {
        return clipped_surrogate(std::exp(log_ratio), advantage, 0.2F);
      });
    }
  }
}

TEST_CASE("Running moments stay exact for a stuck sensor and a count past 2^31", "[math]") {
  detail::Moments moments{.count = 0x1p31 - 2, .mean = 1800};
  for (int i = 0; i < 5; ++i) moments.add(1800);
  CHECK(moments.count == 0x1p31 + 3);
  CHECK(moments.mean == 1800);
  CHECK(moments.variance() == 0);
}

}  // namespace tandem::test
