#pragma once

// Behaviour cloning (Pomerleau, 1988). With a teacher that labels the student's own states it is
// DAgger (Ross et al., 2011), except that it goes on from its weights rather than training anew.

#include <cstdint>
#include <string>
#include <vector>

#include "tandem/algorithms/algorithm.hpp"
#include "tandem/algorithms/detail/cloning_loss.hpp"
#include "tandem/algorithms/detail/shared_fields.hpp"
#include "tandem/algorithms/exploration.hpp"

namespace tandem {

/// `fields` says what each member does.
struct ImitationOptions {
  std::string data{};
  Schedule learning_rate = 1e-3;
  AnyOptimizer optimizer = Adam{};
  std::int64_t batch_size = 256;
  std::int64_t sequence_steps = 32;
  double deviation = 0.25;
  double held_out = 0.1;
  std::int64_t patience = 10;
  std::int64_t update_every = 16;
  std::int64_t capacity = 1'000'000;
  double smoothing = 0.05;

  void fields(Fields& table) {
    table.add("data", data, "A file of demonstrations, or a folder of them.");
    table.add("learning_rate", learning_rate, "A number or a schedule.", detail::a_learning_rate);
    table.add("optimizer", optimizer, "adamw with a weight_decay suits few demonstrations.");
    table.add("batch_size", batch_size, "Demonstrated steps in a minibatch.",
              Range::between(1, 1e6));
    table.add("sequence_steps", sequence_steps,
              "A recurrent policy learns to look at least this far back, and at most twice as far.",
              Range::between(1, 1e6));
    table.add("deviation", deviation,
              "How widely the clone will explore a real action: a share of half its range, or "
              "without bounds of its demonstrated deviation.",
              Range::between(1e-3, 10));
    table.add("smoothing", smoothing,
              "How widely it will explore a discrete action: the share of each label that is "
              "spread over all legal choices.",
              Range::between(0, 0.5));
    table.add("held_out", held_out,
              "With data: the share of the episodes that are not learned from.",
              Range::below_one());
    table.add("patience", patience,
              "With data: it stops after this many checks in which the held-out loss has not "
              "fallen by 1%.",
              detail::a_count);
    table.add("update_every", update_every, "Without data: demonstrated steps between two updates.",
              detail::a_count);
    table.add("capacity", capacity, "Without data: how many of the latest steps are kept.",
              detail::a_count);
  }
};

namespace detail {

/// With the members that `AgentOf` reads of any algorithm's options.
struct CloningOptions : ImitationOptions {
  PolicySpec student{};
  std::int64_t seed = 0;
  double gamma = 1;
  NetworkOptions network{};
};

template <Backend B>
class CloningAlgorithm {
 public:
  using Options = CloningOptions;

  static void set_defaults(Options& /*options*/) {}
  static PolicySpec policy(const EnvironmentSpec& /*environment*/, const Options& options) {
    PolicySpec spec = options.student;
    spec.cloned = true;
    return spec;
  }
  static AwaitDemonstration exploration(const Options& /*options*/) { return {}; }
  static ImitationPlan plan(const Options& options) {
    return {options.data,     options.batch_size,   options.sequence_steps, options.held_out,
            options.patience, options.update_every, options.capacity};
  }

  CloningAlgorithm(const NetworkFactory<B>& networks, const Options& options)
      : network_(networks.policy()),
        loss_(options.student, options.deviation, options.smoothing),
        log_deviations_("log_deviation", for_each_gaussian(options, 0)),
        spreads_("action_spread", for_each_gaussian(options, 1)) {
    descent_.add(network_, options.optimizer, options.learning_rate);
  }

  void declare(StateDict& state) {
    state.add_policy(network_, log_deviations_);
    state.add(spreads_);
    state.add("main", descent_);
  }

  double update(const Examples& batch, const Update& update) {
    if (batch.only_scored) return loss_(batch, network_.evaluate(batch.input));
    const double loss = loss_(batch, network_.forward(batch.input, Gradient::parameters));
    network_.backward(loss_.gradient());
    update.step_and_log(descent_);
    loss_.set_deviations(batch, spreads_.values().span(), log_deviations_.values().span());
    return loss;
  }

 private:
  static ArrayData for_each_gaussian(const Options& options, float value) {
    const Index count = options.student.heads().deviations();
    return {{count}, std::vector(count, value)};
  }

  typename B::Network network_;
  CloningLoss loss_;
  Parameter<> log_deviations_;
  Parameter<> spreads_;
  Descent descent_{{.norm = 10}};
};

inline CloningOptions cloning_options(const SamplerSpec& student, const ImitationOptions& options) {
  return {options, student.policy, static_cast<std::int64_t>(student.seed)};
}

}  // namespace detail

/// Learns to copy demonstrated actions. It has the policy of another agent, with that agent's seed
/// and new weights, so that agent can `start_from` what it learns.
///
/// With `data` it needs no environment, and each `update` is one minibatch. Otherwise it learns
/// from `demonstrate`, or from the `teacher` of a run.
template <Backend B = DefaultBackend>
class Imitator : public AgentOf<detail::CloningAlgorithm, B> {
 public:
  explicit Imitator(const Agent& student, const ImitationOptions& options = {},
                    const B& backend = {})
      : Imitator::AgentOf(student.spec(),
                          detail::cloning_options(detail::sampler_spec_of(student), options),
                          backend) {}
  // A copy would otherwise become an imitator of the original.
  Imitator(const Imitator&) = delete;
  Imitator(Imitator&&) noexcept = default;
  Imitator& operator=(const Imitator&) = delete;
  Imitator& operator=(Imitator&&) noexcept = default;
  ~Imitator() override = default;
};

}  // namespace tandem
