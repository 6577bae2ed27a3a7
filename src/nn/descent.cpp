#include "tandem/nn/descent.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem {

Descent::Descent(Clipping clipping) : clipping_(clipping) {
  detail::FieldVisitor table;
  table.add("norm", clipping.norm, {}, Range::above(0));
  table.add("value", clipping.value, {}, Range::above(0));
}

void Descent::enlist(Index size, AnyOptimizer& optimizer, Schedule& learning_rate) {
  detail::FieldVisitor table;
  table.add("optimizer", optimizer, {});
  table.add("learning_rate", learning_rate, {}, detail::a_learning_rate);
  if (groups_.empty()) first_rate_ = learning_rate;
  all_stock_ = all_stock_ && detail::is_stock(optimizer);
  sizes_.insert(std::ranges::lower_bound(sizes_, size, std::greater()), size);
}

void Descent::persist(detail::Archive& archive) {
  if (archive.loading()) unseen_.reset();
  archive.add("updates", count_);
  for (std::size_t i = 0; i < groups_.size(); ++i) archive.add(detail::text(i), *groups_[i]);
}

template <class Body>
void Descent::each_group(const Body& body) {
  // Two threads can each have a network of their own. More divide each network instead.
  const bool side_by_side =
      all_stock_ && sizes_.size() > 1 && detail::available_threads() <= std::ssize(sizes_);
  detail::parallel_for(std::ssize(groups_), side_by_side ? sizes_[1] * detail::work_of_a_step : 0,
                       [&](Index i) { body(*groups_[i]); });
}

double Descent::squares_on_host() {
  each_group([](detail::DescentGroup& group) {
    group.squares = group.on_device ? 0 : group.squared_norm();
  });
  double total = 0;
  for (const auto& group : groups_) total += group->squares;
  return total;
}

std::shared_ptr<const detail::SquaredNorms> Descent::measure_on_device(
    detail::Transfers& transfers) {
  bool any = false;
  for (const auto& group : groups_) {
    if (group->on_device) group->measure(transfers, {.most_value = clipping_.value});
    any = any || group->on_device;
  }
  return any ? transfers.queue->end_norm() : nullptr;
}

void Descent::require_finite(double norm) const {
  if (std::isfinite(norm)) return;
  throw DivergenceError(
      detail::text("the gradient of update ", count_ + 1,
                   " is not finite, so the weights were left as they "
                   "were. Try a lower learning_rate, or rewards and observations nearer to 1"));
}

double Descent::step_after_waiting(std::int64_t environment_steps, detail::Transfers& transfers) {
  detail::SquaredNorms on_device{};
  if (const auto measured = measure_on_device(transfers)) {
    transfers.wait();
    on_device = *measured;
  }
  const double raw = std::sqrt(squares_on_host() + on_device[0]);
  require_finite(raw);
  double clipped = raw;
  if (clipping_.value) {
    for (const auto& group : groups_) group->clamp(*clipping_.value);
    clipped = std::sqrt(squares_on_host() + on_device[1]);
  }
  const double factor = clipping_.norm ? *clipping_.norm / (clipped + 1e-6) : 1;
  const detail::StepSettings settings{environment_steps, ++count_};
  each_group([&](detail::DescentGroup& group) { group.step(factor, settings); });
  return raw;
}

double Descent::step(std::int64_t environment_steps) {
  return step_after_waiting(environment_steps, transfers_);
}

void Descent::begin(std::int64_t environment_steps, detail::Transfers& transfers) {
  finish(transfers);
  if (!all_stock_ || !std::ranges::all_of(groups_, &detail::DescentGroup::on_device)) {
    norm_ = step_after_waiting(environment_steps, transfers);
    return;
  }
  unseen_ = measure_on_device(transfers);
  const detail::StepSettings settings{environment_steps, ++count_, clipping_.norm, clipping_.value};
  for (const auto& group : groups_) group->step_unseen(transfers, settings);
}

double Descent::finish(const detail::Transfers& transfers) {
  if (!unseen_) return norm_;
  transfers.wait();
  norm_ = std::sqrt(double{std::exchange(unseen_, nullptr)->front()});
  if (!std::isfinite(norm_)) --count_;
  require_finite(norm_);
  return norm_;
}

}  // namespace tandem
