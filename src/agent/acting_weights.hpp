#pragma once

#include <optional>

#include "agent/driver.hpp"
#include "agent/weight_publisher.hpp"
#include "tandem/agent/detail/sampler_spec.hpp"

namespace tandem::detail {

inline ActingNetwork make_acting_network(const SamplerSpec& spec) {
  return {spec.policy, spec.network(spec.policy.network_spec())};
}

/// Chooses the weights behind the agent's own `act`. Mostly they are the learner's, with no copy. A
/// copy acts instead while a round is spread over several calls of `update`, and under a policy
/// lag.
class ActingWeights {
 public:
  ActingWeights(Driver& driver, WeightPublisher& publisher, const SamplerSpec& spec)
      : driver_(driver), publisher_(publisher), spec_(spec) {}

  /// With the weights of the last round that is complete.
  ActingNetwork& latest() { return held_ ? *copy_ : driver_.acting(); }

  ActingNetwork& for_acting(std::int64_t steps) {
    if (spec_.schedule.policy_lag == 0) return latest();
    // Not in the constructor, because the user may overwrite the weights before the first action.
    if (!lagging()) {
      publisher_.publish(driver_.acting(), steps);
      publisher_.set_lag(spec_.schedule.policy_lag);
      publisher_.load_lagged(copy());
    }
    return *copy_;
  }

  bool held() const { return held_; }
  bool lagging() const { return publisher_.lag() > 0; }

  /// Keeps to the newest published weights until the round ends.
  void hold() {
    publisher_.load_newest(copy());
    held_ = true;
  }
  /// Under a lag, the round's weights have to be published first.
  void end_round() {
    held_ = false;
    if (lagging()) publisher_.load_lagged(*copy_);
  }
  /// Forgets any earlier weights.
  void reset() {
    held_ = false;
    publisher_.set_lag(0);
  }

  void persist(Archive& archive) {
    archive.add("acting/held", held_);
    const bool lagged = archive.flag("acting/lagged", lagging());
    // Where policy_lag has changed, the lag builds up again from the current weights.
    if (lagged && archive.loading() && saved_another_lag(archive)) {
      archive.skip("acting");
      return reset();
    }
    if (archive.loading()) publisher_.set_lag(lagged ? spec_.schedule.policy_lag : 0);
    if (held_ || lagged) archive.add("acting/policy", copy());
    if (!lagged) return;
    ActingNetwork scratch = make_acting_network(spec_);
    publisher_.persist_history(archive, scratch, driver_.updates());
  }

 private:
  bool saved_another_lag(const Archive& archive) const {
    const Index lag = spec_.schedule.policy_lag;
    return archive.lacks(text("acting/history/", lag)) ||
           archive.has(text("acting/history/", lag + 1));
  }
  ActingNetwork& copy() { return copy_ ? *copy_ : copy_.emplace(make_acting_network(spec_)); }

  Driver& driver_;
  WeightPublisher& publisher_;
  const SamplerSpec& spec_;
  std::optional<ActingNetwork> copy_;
  bool held_ = false;
};

}  // namespace tandem::detail
