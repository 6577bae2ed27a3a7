#include <list>

#include "support/reference.hpp"
#include "tandem/math/detail/moments.hpp"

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
                 {finite_difference(first, objective), finite_difference(second, objective)}) <
        1e-3);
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
    for (int i = 0; i < 5; ++i)
      CHECK(distance(gradient[i], finite_difference(logits[i], objective)) < 1e-3);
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

TEST_CASE("Bernoulli and Beta match PyTorch", "[math]") {
  check_against_pytorch("bernoulli", [](const Json& given, std::size_t i) {
    return Bernoulli(given["logits"][i].get<float>());
  });
  check_against_pytorch("beta", [](const Json& given, std::size_t i) {
    return Beta(given["concentration1"][i].get<double>(), given["concentration0"][i].get<double>());
  });
}

TEST_CASE("Bernoulli and Beta samples and modes follow their distributions", "[math]") {
  CHECK(distance(draw_many(Bernoulli(std::log(3.0F))).mean, 0.75) < 0.008);
  CHECK(distance({Bernoulli(0.1F).mode(), Bernoulli(-0.1F).mode()}, {1, 0}) == 0);
  for (const auto& [a, b] : {std::pair{2.0, 5.0}, {1.0, 1.0}, {0.5, 0.8}, {300.0, 100.0}}) {
    const detail::Moments drawn = draw_many(Beta(a, b));
    CHECK(distance(drawn.mean, a / (a + b)) < 0.005);
    CHECK(distance(drawn.variance() / (a * b / ((a + b) * (a + b) * (a + b + 1))), 1) < 0.03);
  }
  CHECK(distance({Beta(2, 5).mode(), Beta(1, 1).mode(), Beta(3, 1).mode(), Beta(1, 3).mode()},
                 {0.2, 0.5, 1, 0}) < 1e-7);
}

TEST_CASE("A squashed Gaussian's density, entropy and KL match their integrals", "[math]") {
  const SquashedGaussian p(0.4F, -0.3F);
  const SquashedGaussian q(-0.2F, -0.1F);
  constexpr int pieces = 100'000;
  std::array<double, 3> integrals{};
  for (int i = 0; i < pieces; ++i) {
    const auto u = static_cast<float>(std::atanh(-1 + (2.0 * i + 1) / pieces));
    const double mass = std::exp(p.log_prob(u)) * 2.0 / pieces;
    integrals = {integrals[0] + mass, integrals[1] - mass * p.log_prob(u),
                 integrals[2] + mass * (p.log_prob(u) - q.log_prob(u))};
  }
  Random random(8);
  double estimate = 0;
  for (int i = 0; i < pieces; ++i) estimate += p.entropy(p.sample(random)) / double{pieces};
  CHECK(distance({1, p.kl(q)}, {integrals[0], integrals[2]}) < 1e-4);
  CHECK(distance(estimate, integrals[1]) < 0.008);
  CHECK(std::isfinite(p.log_prob(50)));
}

TEST_CASE("Ranks are centred, and equal scores share one", "[math]") {
  std::vector<double> scores{500, -3, 500, 7, 1e30};
  std::vector<Index> order;
  detail::centre_ranks(scores, order);
  CHECK(distance(scores, {0.125, -0.5, 0.125, -0.25, 0.5}) == 0);
}

TEST_CASE("Extreme logits keep a categorical finite", "[math]") {
  const std::vector logits{1e30F, -1e30F, 1e30F};
  const Categorical distribution(logits);
  CHECK(distance({distribution.entropy(), distribution.log_prob(2)}, {std::log(2), -std::log(2)}) <
        1e-6);
}

}  // namespace tandem::test
