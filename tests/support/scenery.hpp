#pragma once

#include "support/helpers.hpp"
#include "tandem/models/detail/normalizer.hpp"

namespace tandem::test {

/// Random observations and masks, in episodes of random length.
struct Scenery {
  EnvironmentSpec spec;
  Random random{1};
  std::vector<float> observation{};
  std::vector<float> mask{};

  Outcome next() {
    observation.clear();
    for (const Field& field : spec.observation.fields()) {
      for (Index i = 0; i < field.size(); ++i) {
        observation.push_back(field.kind == Kind::real
                                  ? static_cast<float>(random.normal())
                                  : field.low(i) +
                                        static_cast<float>(random.below(field.choices(i))));
      }
      // A table may be a list of entities, so some of its rows are empty.
      for (Index row = 0;
           field.shape.size() == 2 && field.kind != Kind::integer && row < field.shape[0]; ++row) {
        if (random.below(2) == 0)
          std::fill_n(observation.end() - (row + 1) * field.shape[1], field.shape[1], 0.0F);
      }
    }
    if (spec.masked)
      mask = random.below(2) == 0 ? std::vector<float>{1, 0, 1, 0, 1}
                                  : std::vector<float>{0, 1, 0, 1, 1};
    return {random.normal(), observation, random.below(8) == 0, random.below(8) == 0, mask};
  }

  bool allows(const Action& action) const {
    const float* value = action.data();
    for (const Field& field : spec.action.fields()) {
      for (Index i = 0; i < field.size(); ++i, ++value) {
        const bool inside = *value >= field.low(i) && *value <= field.high(i);
        if (!inside || (field.kind != Kind::real && *value != std::round(*value))) return false;
      }
    }
    return !spec.masked ||
           mask[static_cast<int>(action[1])] + mask[3 + static_cast<int>(action[2])] == 2;
  }
};

/// Moves the numbers that start as 0 or 1, and makes the others large enough to matter.
inline void shake(Weights& weights) {
  Random random(2);
  for (auto& [name, data] : weights) {
    const bool plain = name.find("norm") != std::string::npos;
    for (float& value : data.values)
      value = plain ? value + static_cast<float>(random.uniform(-0.5, 0.5)) : 2 * value;
  }
}

inline Weights shaken_weights(const detail::Plan& plan) {
  Weights weights = plan.initial_weights(1);
  shake(weights);
  return weights;
}

/// A policy of any kind with random weights, which needs no backend that could train it.
inline Policy random_policy(const detail::PolicySpec& spec) {
  Weights weights = detail::Plan(spec.network_spec()).initial_weights(1);
  if (spec.normalized) {
    const detail::Standardizer plain = detail::Standardizer::covering(spec.layout());
    weights["normalizer.mean"] = {{std::ssize(plain.means)}, plain.means};
    weights["normalizer.scale"] = {{std::ssize(plain.scales)}, plain.scales};
  }
  shake(weights);
  return detail::make_policy(spec, weights, {}, {});
}

}  // namespace tandem::test
