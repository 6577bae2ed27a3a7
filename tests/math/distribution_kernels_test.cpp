// The vector kernels of the distributions, against the scalar ones in double precision.

#include "math/distribution_kernels.hpp"

#include "support/testing.hpp"

namespace tandem::test {
namespace {

/// What one row gives.
struct Scored {
  double log_prob = 0;
  double entropy = 0;
  std::vector<float> at_outputs{};
  double at_log_deviation = 0;
};

struct HeadCase {
  std::vector<float> outputs;
  std::vector<std::uint8_t> mask{};
  float raw = 0;
  float log_prob_weight = 0;
  float entropy_weight = 0;
};

constexpr float case_log_deviation = -0.7F;

/// Runs the cases as one batch.
std::vector<Scored> through(const detail::FamilyKernels& family, const std::vector<HeadCase>& cases,
                            bool with_entropy) {
  const Index rows = std::ssize(cases);
  const Index stride = (rows + 15) / 16 * 16;
  const Index width = std::ssize(cases.front().outputs);
  Matrix outputs(width, stride);
  Matrix legal(width, stride);
  Matrix lines(5, stride);
  Matrix kept(2 * width + detail::further_kept_lines, stride);
  Matrix at_outputs(width, stride);
  enum Line : std::uint8_t { raw, log_prob_weights, entropy_weights, log_probs, entropies };
  legal.fill(1);
  std::ranges::fill(lines.row(raw), 0.5F);
  for (Index row = 0; row < rows; ++row) {
    const HeadCase& one = cases[row];
    for (Index i = 0; i < width; ++i) outputs(i, row) = one.outputs[i];
    for (Index i = 0; i < std::ssize(one.mask); ++i) legal(i, row) = one.mask[i];
    lines(raw, row) = one.raw;
    lines(log_prob_weights, row) = one.log_prob_weight;
    lines(entropy_weights, row) = one.entropy_weight;
  }
  const detail::HeadBatch head{.rows = rows,
                               .stride = stride,
                               .width = width,
                               .outputs = &outputs(0, 0),
                               .legal = cases.front().mask.empty() ? nullptr : &legal(0, 0),
                               .raw = &lines(raw, 0),
                               .log_deviation = case_log_deviation,
                               .inverse_deviation = std::exp(-case_log_deviation),
                               .kept = &kept(0, 0)};
  family.prepare(head);
  family.score(head, &lines(log_probs, 0), &lines(entropies, 0));
  const float at_log_deviation =
      family.gradient(head, &lines(log_prob_weights, 0),
                      with_entropy ? &lines(entropy_weights, 0) : nullptr, &at_outputs(0, 0));
  std::vector<Scored> found;
  found.reserve(rows);
  for (Index row = 0; row < rows; ++row) {
    found.push_back({lines(log_probs, row), lines(entropies, row),
                     flat(at_outputs.view().column_range(row, 1)), at_log_deviation});
  }
  return found;
}

/// `draw` makes a case's outputs and action. A loss with no entropy term is tried too.
template <class Draw, class Exact>
void check_family(detail::FamilyKernels detail::DistributionKernels::* family, const Draw& draw,
                  const Exact& exact, double tolerance) {
  for (const InstructionSet set : available_sets()) {
    for (const bool with_entropy : {true, false}) {
      Random random(3);
      std::vector<HeadCase> cases;
      for (int row = 0; row < 501; ++row) {
        cases.push_back(draw(random));
        cases.back().log_prob_weight = static_cast<float>(random.uniform(-1, 1));
        cases.back().entropy_weight = with_entropy ? static_cast<float>(random.uniform(-1, 1)) : 0;
      }
      const auto found = through(detail::distribution_kernels(set).*family, cases, with_entropy);
      double at_log_deviation = 0;
      for (std::size_t row = 0; row < cases.size(); ++row) {
        const Scored expected = exact(cases[row]);
        INFO(detail::name_of(set) << ": " << Catch::Detail::stringify(cases[row].outputs) << " at "
                                  << cases[row].raw);
        REQUIRE(distance(found[row].log_prob, expected.log_prob) < tolerance);
        REQUIRE(distance(found[row].entropy, expected.entropy) < tolerance);
        REQUIRE(distance(found[row].at_outputs, expected.at_outputs) < tolerance);
        at_log_deviation += expected.at_log_deviation;
      }
      CHECK(distance(found.front().at_log_deviation, at_log_deviation) < 1e-4);
    }
  }
}

/// Of any size from 0.01 to `most`, and either sign.
float of_any_size(Random& random, double most) {
  const double size = std::exp(random.uniform(std::log(0.01), std::log(most)));
  return static_cast<float>(random.below(2) == 0 ? size : -size);
}

Beta beta_of(const HeadCase& one) {
  const auto shape = [](double x) {
    return 1 + std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
  };
  return {shape(one.outputs[0]), shape(one.outputs[1])};
}

Scored exact_beta(const HeadCase& one) {
  const Beta beta = beta_of(one);
  const auto [at_alpha, at_beta] = beta.gradient(one.raw, one.log_prob_weight, one.entropy_weight);
  return {beta.log_prob(one.raw),
          beta.entropy(),
          {at_alpha * detail::sigmoid(one.outputs[0]), at_beta * detail::sigmoid(one.outputs[1])}};
}

}  // namespace

TEST_CASE("The Bernoulli and categorical kernels match the scalar distributions", "[math]") {
  check_family(
      &detail::DistributionKernels::bernoulli,
      [](Random& random) {
        return HeadCase{.outputs = {of_any_size(random, 200)},
                        .raw = static_cast<float>(random.below(2))};
      },
      [](const HeadCase& one) {
        const Bernoulli exact(one.outputs[0]);
        return Scored{exact.log_prob(one.raw),
                      exact.entropy(),
                      {exact.gradient(one.raw, one.log_prob_weight, one.entropy_weight)}};
      },
      2e-6);

  for (const bool masked : {false, true}) {
    check_family(
        &detail::DistributionKernels::categorical,
        [&](Random& random) {
          HeadCase one{.outputs = {}, .raw = static_cast<float>(random.below(7))};
          for (int i = 0; i < 7; ++i) {
            one.outputs.push_back(of_any_size(random, 200));
            if (masked)
              one.mask.push_back(i == static_cast<int>(one.raw) || random.below(2) == 0 ? 1 : 0);
          }
          return one;
        },
        [](const HeadCase& one) {
          const Categorical exact(one.outputs, one.mask);
          Scored scored{exact.log_prob(one.raw), exact.entropy(), one.outputs};
          exact.gradient(one.raw, one.log_prob_weight, one.entropy_weight, scored.at_outputs);
          return scored;
        },
        2e-6);
  }
}

TEST_CASE("The Gaussian kernels match the scalar distributions", "[math]") {
  const auto draw = [](Random& random) {
    const float mean = of_any_size(random, 30);
    return HeadCase{.outputs = {mean}, .raw = Gaussian(mean, case_log_deviation).sample(random)};
  };
  const auto scored = [](const auto& exact, const HeadCase& one, float entropy) {
    const auto [at_mean, at_log_deviation] =
        exact.gradient(one.raw, one.log_prob_weight, one.entropy_weight);
    return Scored{exact.log_prob(one.raw), entropy, {at_mean}, at_log_deviation};
  };
  check_family(
      &detail::DistributionKernels::gaussian, draw,
      [&](const HeadCase& one) {
        const Gaussian exact(one.outputs[0], case_log_deviation);
        return scored(exact, one, exact.entropy());
      },
      2e-6);
  check_family(
      &detail::DistributionKernels::squashed_gaussian, draw,
      [&](const HeadCase& one) {
        const SquashedGaussian exact(one.outputs[0], case_log_deviation);
        return scored(exact, one, exact.entropy(one.raw));
      },
      2e-6);
}

TEST_CASE("The Beta kernels match the exact functions, for narrow Betas and at the ends too",
          "[math]") {
  const auto own_sample = [](double most) {
    return [most](Random& random) {
      HeadCase one{.outputs = {of_any_size(random, most), of_any_size(random, most)}};
      one.raw = beta_of(one).sample(random);
      return one;
    };
  };
  check_family(&detail::DistributionKernels::beta, own_sample(100), exact_beta, 5e-6);
  check_family(&detail::DistributionKernels::beta, own_sample(10'000), exact_beta, 5e-5);
  check_family(
      &detail::DistributionKernels::beta,
      [&](Random& random) {
        HeadCase one = own_sample(100)(random);
        one.raw = std::array{1e-6F, 0.01F, 0.5F, 0.99F, 1 - 1e-6F}.at(random.below(5));
        return one;
      },
      exact_beta, 5e-6);
}

}  // namespace tandem::test
