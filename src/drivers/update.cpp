#include "tandem/drivers/update.hpp"

#include "drivers/update_context.hpp"
#include "tandem/math/detail/moments.hpp"

namespace tandem {

std::int64_t Update::steps() const { return context_.steps; }

Random& Update::random() const { return context_.driver.random(); }

double Update::step(Descent& descent) const {
  if (context_.ranks != nullptr) {
    // Each rank has the gradient of its own mean, so they are weighted by their steps.
    if (!context_.own_share) average({});
    rewrite_gradients(descent, context_.gradients, [&](std::span<float> all) {
      for (float& gradient : all) gradient *= *context_.own_share;
      context_.ranks->all_reduce(all);
    });
  }
  const double norm = descent.step(context_.steps);
  context_.stepped = true;
  return norm;
}

void Update::step_and_log(Descent& descent) const {
  log("train/gradient_norm", step(descent));
  log("train/learning_rate", descent.learning_rate(context_.steps));
}

void Update::log(std::string_view name, double value) const { context_.driver.log(name, value); }

void Update::standardize(std::span<float> values) const {
  const Index rows = context_.batch_steps + std::ssize(context_.segments);
  if (std::ssize(values) != rows)
    detail::refuse("standardize() needs a number for each of the batch's ", rows, " rows, not ",
                   values.size());
  if (context_.segments.empty()) return detail::standardize(values, context_.ranks);

  std::vector<float>& of_steps = context_.step_values;
  of_steps.clear();
  for (const RolloutSegment& segment : context_.segments)
    of_steps.insert(of_steps.end(), segment.of(values).begin(), segment.of(values).end());
  detail::standardize(of_steps, context_.ranks);
  auto next = of_steps.begin();
  for (const RolloutSegment& segment : context_.segments) {
    for (float& value : segment.of(values)) value = *next++;
  }
}

void Update::average(std::span<double> sums) const {
  const auto own_steps = static_cast<double>(context_.batch_steps);
  std::vector<double>& all = context_.sums;
  all.assign(sums.begin(), sums.end());
  all.push_back(own_steps);
  if (context_.ranks != nullptr) context_.ranks->all_reduce(std::span(all));
  context_.own_share = static_cast<float>(own_steps / all.back());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = all[i] / all.back();
}

}  // namespace tandem
