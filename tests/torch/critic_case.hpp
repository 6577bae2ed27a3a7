#pragma once

#include "torch/libtorch.hpp"

namespace tandem::test {

inline at::Tensor doubles(const Matrix& rows) { return tensor_of(rows).to(at::kDouble); }
inline at::Tensor column(std::span<const float> values) {
  return doubles(Matrix(detail::as_column(values)));
}

inline at::Tensor two_layers(const Leaves& leaves, const at::Tensor& x) {
  return leaves.linear("output", leaves.linear("hidden.0", x).tanh());
}

inline at::Tensor gaussian_log_prob(const at::Tensor& x, const at::Tensor& mean,
                                    const at::Tensor& log_deviation) {
  return -((x - mean) / log_deviation.exp()).square() / 2 - log_deviation -
         std::log(2 * std::numbers::pi) / 2;
}

/// A weighted batch for a three-element observation, and an agent's networks as leaves.
struct CriticCase {
  static constexpr Index rows = 9;
  Random random{5};
  Matrix observations = random_matrix(rows, 3, random);
  Matrix actions = random_matrix(rows, 2, random);
  Matrix next = random_matrix(rows, 3, random);
  std::vector<float> rewards = flat(random_matrix(rows, 1, random));
  std::vector<float> discounts{0.9F, 0, 0.9F, 0.81F, 0.9F, 0, 0.9F, 0.9F, 0.9F};
  std::vector<float> weights{1, 0.5F, 0.2F, 1, 1, 0.7F, 0.1F, 1, 0.4F};

  Transitions batch() const { return {observations, actions, rewards, discounts, next, weights}; }

  /// SAC's actions, and their log-probabilities.
  static std::pair<at::Tensor, at::Tensor> squashed_draw(const Leaves& actor, const Matrix& states,
                                                         Random& noise) {
    const auto y = two_layers(actor, doubles(states)).split(2, 1);
    const at::Tensor u = y[0] + y[1].exp() * doubles(random_matrix(rows, 2, noise));
    return {u.tanh(),
            (gaussian_log_prob(u, y[0], y[1]) - (1 - u.tanh().square()).log()).sum(1, true)};
  }

  template <class Model>
  at::Tensor least_value(Model& model, bool target, const Matrix& states, const at::Tensor& chosen,
                         Index count) const {
    std::vector<at::Tensor> values;
    values.reserve(count);
    for (Index i = 0; i < count; ++i) {
      values.push_back(
          two_layers(Leaves(read_weights(target ? model.target_critic(i) : model.critic(i))),
                     at::cat({doubles(states), chosen}, 1)));
    }
    return std::get<0>(at::stack(values).min(0));
  }

  /// Each critic as leaves that hold the gradient of its loss.
  template <class Model>
  std::vector<Leaves> critic_gradients(Model& model, const at::Tensor& next_values,
                                       double factor) const {
    std::vector<Leaves> critics;
    for (Index i = 0; i < model.critic_count(); ++i) {
      const at::Tensor value = two_layers(critics.emplace_back(read_weights(model.critic(i))),
                                          at::cat({doubles(observations), doubles(actions)}, 1));
      (factor * (column(weights) *
                 (value - column(rewards) - column(discounts) * next_values.detach()).square())
                    .mean())
          .backward();
    }
    return critics;
  }
};

inline const NetworkOptions one_hidden{.hidden = {6}, .activation = Activation::tanh};

}  // namespace tandem::test
