#include <list>

#include "support/reference.hpp"

namespace tandem::test {
namespace {

/// `make(parameters, i)` builds the i-th distribution of the reference's `p` or `q`.
template <class Make>
void check_against_pytorch(const std::string& family, const Make& make) {
  const Json cases = reference("distributions")["distributions"][family];
  REQUIRE(cases["x"].size() == 12);
  for (std::size_t i = 0; i < cases["x"].size(); ++i) {
    INFO(family << " " << i);
    const auto p = make(cases["p"], i);
    const auto q = make(cases["q"], i);
    CHECK(distance({p.log_prob(cases["x"][i].get<float>()), p.entropy(), p.kl(q)},
                   numbers({cases["log_prob"][i], cases["entropy"][i], cases["kl_p_q"][i]})) <
          1e-5);
  }
}

/// For a family made from two numbers.
template <class Family>
void check_two_gradients(float first, float second, float x) {
  const auto objective = [&] {
    return 0.7 * Family(first, second).log_prob(x) - 0.4 * Family(first, second).entropy();
  };
  CHECK(distance(Family(first, second).gradient(x, 0.7F, -0.4F),
                 {slope(first, objective), slope(second, objective)}) < 1e-3);
}

template <class Family>
detail::Moments draw_many(const Family& distribution) {
  Random random(3);
  detail::Moments moments;
  for (int i = 0; i < 40'000; ++i) moments.add(distribution.sample(random));
  return moments;
}

}  // namespace

TEST_CASE("Categorical and Gaussian match PyTorch", "[math]") {
  std::list<std::vector<float>> logits;
  check_against_pytorch("categorical", [&](const Json& given, std::size_t i) {
    return Categorical(logits.emplace_back(numbers(given["logits"][i])));
  });
  check_against_pytorch("gaussian", [](const Json& given, std::size_t i) {
    return Gaussian(given["loc"][i].get<float>(), std::log(given["scale"][i].get<float>()));
  });
}

TEST_CASE("Categorical and Gaussian gradients match finite differences", "[math]") {
  Random random(4);
  const std::vector<std::uint8_t> some{1, 0, 1, 1, 0};
  for (int trial = 0; trial < 20; ++trial) {
    std::vector<float> logits = flat(random_matrix(1, 5, random));
    const auto mask = std::span(some).first(trial % 2 == 0 ? 5 : 0);
    const auto objective = [&] {
      return 0.7 * Categorical(logits, mask).log_prob(2) -
             0.4 * Categorical(logits, mask).entropy();
    };
    std::vector<float> gradient(5);
    Categorical(logits, mask).gradient(2, 0.7F, -0.4F, gradient);
    for (int i = 0; i < 5; ++i) CHECK(distance(gradient[i], slope(logits[i], objective)) < 1e-3);
    check_two_gradients<Gaussian>(logits[0], logits[1] / 2, logits[2]);
  }
}

TEST_CASE("Categorical and Gaussian samples follow their distributions", "[math]") {
  const std::vector logits{std::log(0.2F), std::log(0.5F), std::log(0.3F)};
  const detail::Moments choices = draw_many(Categorical(logits));
  CHECK(distance({choices.mean, choices.variance()}, {1.1, 0.49}) < 0.015);
  const detail::Moments reals = draw_many(Gaussian(3, std::log(2.0F)));
  CHECK(distance({reals.mean, reals.variance()}, {3, 4}) < 0.03);
}

TEST_CASE("Extreme logits keep a categorical finite", "[math]") {
  const std::vector logits{1e30F, -1e30F, 1e30F};
  const Categorical distribution(logits);
  CHECK(distance({distribution.entropy(), distribution.log_prob(2)}, {std::log(2), -std::log(2)}) <
        1e-6);
}

}  // namespace tandem::test
