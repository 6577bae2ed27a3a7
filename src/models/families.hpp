#pragma once

// How a head's outputs make a distribution, and how its gradient returns to them. Each family has
//
//     at(outputs, mask, spread)                    the distribution
//     entropy(distribution, x)
//     back(distribution, outputs, x, weights, out) writes `out`; returns the log-deviation's share

#include "tandem/math/bounded_distributions.hpp"
#include "tandem/models/detail/heads.hpp"

namespace tandem::detail {

using Outputs = std::span<const float>;

struct TermWeights {
  float log_prob;
  float entropy;
};

struct ExactEntropy {
  template <class Distribution>
  static float entropy(const Distribution& distribution, float /*x*/) {
    return distribution.entropy();
  }
};

struct CategoricalFamily : ExactEntropy {
  static Categorical at(Outputs outputs, Mask mask, const Gaussian* /*spread*/) {
    return Categorical(outputs, mask);
  }
  static float back(const Categorical& distribution, Outputs /*outputs*/, float x,
                    TermWeights weights, std::span<float> out) {
    distribution.gradient(x, weights.log_prob, weights.entropy, out);
    return 0;
  }
};

struct BernoulliFamily : ExactEntropy {
  static Bernoulli at(Outputs outputs, Mask /*mask*/, const Gaussian* /*spread*/) {
    return Bernoulli(outputs[0]);
  }
  static float back(const Bernoulli& distribution, Outputs /*outputs*/, float x,
                    TermWeights weights, std::span<float> out) {
    out[0] = distribution.gradient(x, weights.log_prob, weights.entropy);
    return 0;
  }
};

/// Alpha and beta are 1 + softplus, so the density has one peak (Chou et al., 2017).
struct BetaFamily : ExactEntropy {
  static Beta at(Outputs outputs, Mask /*mask*/, const Gaussian* /*spread*/) {
    return {1.0 + softplus(outputs[0]), 1.0 + softplus(outputs[1])};
  }
  /// Below this softplus is exp, so raising both outputs alike leaves the mode where it is.
  static constexpr float least_output = -20;
  /// Without the 1s, in which small numbers would be lost.
  static float mode(Outputs outputs) {
    const float greater = std::max(outputs[0], outputs[1]);
    const auto share = [&](float output) -> double {
      return softplus(greater < least_output ? output - greater + least_output : output);
    };
    const double first = share(outputs[0]);
    return static_cast<float>(first / (first + share(outputs[1])));
  }
  static float back(const Beta& distribution, Outputs outputs, float x, TermWeights weights,
                    std::span<float> out) {
    const auto both = distribution.gradient(x, weights.log_prob, weights.entropy);
    out[0] = both[0] * sigmoid(outputs[0]);
    out[1] = both[1] * sigmoid(outputs[1]);
    return 0;
  }
};

template <class Distribution>
struct SpreadFamily {
  static Distribution at(Outputs outputs, Mask /*mask*/, const Gaussian* spread) {
    return Distribution(spread->moved_to(outputs[0]));
  }
  static float back(const Distribution& distribution, Outputs /*outputs*/, float x,
                    TermWeights weights, std::span<float> out) {
    const auto both = distribution.gradient(x, weights.log_prob, weights.entropy);
    out[0] = both[0];
    return both[1];
  }
};

struct GaussianFamily : SpreadFamily<Gaussian>, ExactEntropy {};

/// The action that was taken serves as the sample for the entropy.
struct SquashedFamily : SpreadFamily<SquashedGaussian> {
  static float entropy(const SquashedGaussian& distribution, float x) {
    return distribution.entropy(x);
  }
};

template <class Body>
void with_family(Decoding decoding, const Body& body) {
  switch (decoding) {
    case Decoding::bernoulli:
      return body(BernoulliFamily());
    case Decoding::categorical:
      return body(CategoricalFamily());
    case Decoding::beta:
      return body(BetaFamily());
    case Decoding::squashed_gaussian:
      return body(SquashedFamily());
    default:
      return body(GaussianFamily());
  }
}

}  // namespace tandem::detail
