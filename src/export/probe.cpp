#include "export/probe.hpp"

#include <algorithm>
#include <cmath>

#include "tandem/core/random.hpp"

namespace tandem::detail {
namespace {

constexpr Index probe_steps = 4;
constexpr float relative_tolerance = 1e-4F;

/// Every field, the critic's too. Reals lie where the normaliser saw them, or else within bounds.
Sample made_up(const PolicyData& policy, Random& random) {
  Sample whole(policy.spec.environment.observation);
  float* next = whole.data();
  for (const Field& field : whole.space().fields()) {
    for (Index i = 0; i < field.size(); ++i, ++next) {
      const auto noise = static_cast<float>(random.uniform(-1, 1));
      if (field.kind != Kind::real) {
        *next = field.low(i) + static_cast<float>(random.below(field.choices(i)));
      } else if (policy.spec.normalized) {
        const auto [means, scales] = policy.standardizer.of(whole.space(), field.name);
        *next = means[i] + noise / scales[i];
      } else if (field.high(i) - field.low(i) < 1e6F) {
        *next = std::lerp(field.low(i), field.high(i), (noise + 1) / 2);
      } else {
        *next = std::clamp(noise, field.low(i), field.high(i));
      }
    }
  }
  return whole;
}

float action_tolerance(const Head& head, std::span<const float> outputs, float slack) {
  if (head.decoding == Decoding::gaussian) return slack;
  const float range = head.high - head.low;
  if (head.decoding == Decoding::bernoulli)
    return std::abs(outputs[head.first]) > slack ? 0 : range;
  if (head.decoding != Decoding::categorical)
    return slack * range + relative_tolerance * std::max(std::abs(head.low), std::abs(head.high));
  const auto own = head.of(outputs);
  const float best = std::ranges::max(own);
  return std::ranges::count_if(own, [&](float value) { return value >= best - 2 * slack; }) > 1
             ? range
             : 0;
}

}  // namespace

Probe::Probe(const PolicyData& policy)
    : observations(probe_steps, policy.shipped.observation.size()),
      expected(probe_steps, policy.heads.outputs() + policy.heads.size()),
      tolerances(probe_steps, expected.columns()) {
  Random random;
  std::vector<float> memory(policy.memory_size);
  const std::vector<float> mask(policy.shipped.mask_size(), 1);
  for (Index step = 0; step < probe_steps; ++step) {
    const Sample whole = made_up(policy, random);
    float* next = observations.row(step).data();
    for (const Field& field : policy.shipped.observation.fields())
      next = std::ranges::copy(whole.field(field.name), next).out;

    const std::span outputs = expected.row(step).first(policy.heads.outputs());
    policy.act({memory, step > 0}, whole, mask, expected.row(step).last(policy.heads.size()),
               [&](std::span<const float> all, Mask /*mask*/) {
                 copy_row(all.first(outputs.size()), outputs.data());
               });
    float slack = relative_tolerance / 10;
    for (const float output : outputs)
      slack = std::max(slack, relative_tolerance * std::abs(output));
    std::ranges::fill(tolerances.row(step), slack);
    for (Index i = 0; i < policy.heads.size(); ++i)
      tolerances(step, policy.heads.outputs() + i) =
          action_tolerance(policy.heads[i], outputs, slack);
  }
}

}  // namespace tandem::detail
