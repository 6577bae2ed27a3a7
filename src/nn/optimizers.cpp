#include <cmath>

#include "nn/stock_optimizers.hpp"
#include "tandem/nn/array.hpp"
#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem {
namespace {

using detail::StockStep;

float real(double value) { return static_cast<float>(value); }

StockStep as_stock(const Sgd& rule, double rate, std::int64_t /*count*/) {
  return {.step = {.rate = real(rate),
                   .coupled_decay = real(rule.weight_decay),
                   .first_decay = real(rule.momentum)},
          .first = rule.momentum > 0 ? 0 : StockStep::absent};
}

StockStep as_stock(const RmsProp& rule, double rate, std::int64_t /*count*/) {
  return {.step = {.rate = real(rate),
                   .coupled_decay = real(rule.weight_decay),
                   .first_decay = real(rule.momentum),
                   .second_decay = real(rule.alpha),
                   .second_gain = real(1 - rule.alpha),
                   .epsilon = real(rule.epsilon),
                   .scale_first = true},
          .first = rule.momentum > 0 ? 1 : StockStep::absent,
          .second = 0};
}

StockStep as_stock(const Adam& rule, double rate, std::int64_t count) {
  const auto correction = [&](double beta) {
    return 1 - std::pow(beta, static_cast<double>(count));
  };
  return {.step = {.rate = real(rate / correction(rule.beta1)),
                   .coupled_decay = real(rule.weight_decay),
                   .first_decay = real(rule.beta1),
                   .first_gain = real(1 - rule.beta1),
                   .second_decay = real(rule.beta2),
                   .second_gain = real(1 - rule.beta2),
                   .root_scale = real(1 / std::sqrt(correction(rule.beta2))),
                   .epsilon = real(rule.epsilon)},
          .first = 0,
          .second = 1};
}

StockStep as_stock(const AdamW& rule, double rate, std::int64_t count) {
  StockStep stock = as_stock(Adam{rule.beta1, rule.beta2, rule.epsilon, 0}, rate, count);
  stock.step.keep = real(1 - rate * rule.weight_decay);
  return stock;
}

void require_sizes(const OptimizerStep& step, std::size_t state_size) {
  const std::size_t size = step.weights.size();
  if (step.gradients.size() != size || step.state.size() != size * state_size) {
    detail::refuse("to update ", size, " weights the optimizer needs as many gradients and ",
                   size * state_size, " numbers of state");
  }
}

void run(const StockStep& stock, const OptimizerStep& step, const detail::Kernels& set) {
  const auto size = std::ssize(step.weights);
  constexpr Index cache_line = 16;
  const Index work = size * detail::work_of_a_step;
  const Index parts = detail::share_count(size, cache_line, work);
  detail::parallel_for(parts, work, [&](Index part) {
    const detail::Share share(part, parts, size, cache_line);
    const auto moment = [&](int index) {
      return index == StockStep::absent ? nullptr : step.state.data() + index * size + share.first;
    };
    set.moment_step(
        {share.length, step.weights.data() + share.first, step.gradients.data() + share.first,
         moment(stock.first), moment(stock.second)},
        stock.step);
  });
}

template <class Rule>
void run(const Rule& rule, const OptimizerStep& step) {
  require_sizes(step, rule.state_size());
  run(as_stock(rule, step.learning_rate, step.count), step, detail::kernels());
}

void add_decay(Fields& table, double& weight_decay) {
  table.add("weight_decay", weight_decay, "Pulls the weights towards 0.", Range::at_least(0));
}

void add_momentum(Fields& table, double& momentum) {
  table.add("momentum", momentum, "The share of the last step that is kept.", Range::below_one());
}

// Below this a float is flushed to 0, and a weight with no gradient would divide 0 by 0.
void add_epsilon(Fields& table, double& epsilon) {
  table.add("epsilon", epsilon, "Keeps the divisor above 0.", Range::at_least(1e-30));
}

template <class Rule>
void add_adam(Fields& table, Rule& rule) {
  table.add("beta1", rule.beta1, "The decay of the mean gradient.", Range::below_one());
  table.add("beta2", rule.beta2, "The decay of the mean squared gradient.", Range::below_one());
  add_epsilon(table, rule.epsilon);
  add_decay(table, rule.weight_decay);
}

}  // namespace

void Sgd::update(const OptimizerStep& step) const { run(*this, step); }
void RmsProp::update(const OptimizerStep& step) const { run(*this, step); }
void Adam::update(const OptimizerStep& step) const { run(*this, step); }
void AdamW::update(const OptimizerStep& step) const { run(*this, step); }

void Sgd::fields(Fields& table) {
  add_momentum(table, momentum);
  add_decay(table, weight_decay);
}

void RmsProp::fields(Fields& table) {
  table.add("alpha", alpha, "The decay of the mean squared gradient.", Range::below_one());
  add_epsilon(table, epsilon);
  add_momentum(table, momentum);
  add_decay(table, weight_decay);
}

void Adam::fields(Fields& table) { add_adam(table, *this); }
void AdamW::fields(Fields& table) { add_adam(table, *this); }

std::optional<StockStep> detail::stock_step(const AnyOptimizer& optimizer, double learning_rate,
                                            std::int64_t count) {
  if (const auto* rule = optimizer.get_if<Adam>()) return as_stock(*rule, learning_rate, count);
  if (const auto* rule = optimizer.get_if<AdamW>()) return as_stock(*rule, learning_rate, count);
  if (const auto* rule = optimizer.get_if<RmsProp>()) return as_stock(*rule, learning_rate, count);
  if (const auto* rule = optimizer.get_if<Sgd>()) return as_stock(*rule, learning_rate, count);
  return std::nullopt;
}

bool detail::is_stock(const AnyOptimizer& optimizer) {
  return stock_step(optimizer, 0, 1).has_value();
}

std::string detail::family_of(const AnyOptimizer& optimizer) {
  if (optimizer.get_if<Sgd>() != nullptr) return "sgd";
  if (optimizer.get_if<RmsProp>() != nullptr) return "rmsprop";
  return is_stock(optimizer) ? "adam" : "custom";
}

void detail::update_on_host(const AnyOptimizer& optimizer, const OptimizerStep& step,
                            const Kernels& set) {
  require_sizes(step, optimizer.state_size());
  if (const auto stock = stock_step(optimizer, step.learning_rate, step.count)) {
    run(*stock, step, set);
  } else {
    optimizer.update(step);
  }
}

}  // namespace tandem
