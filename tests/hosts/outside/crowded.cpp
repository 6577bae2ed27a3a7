// A host with macros of its own, noise set to 0 and a missing policy file. Its test runs
// it on a small stack, and expects it to print nothing.

#include <csignal>

// NOLINTBEGIN
#define slots
#define signals public
#define emit
#define check(condition) static_assert(false, "the host's check")
#define verify(condition) static_assert(false, "the host's verify")
#define min(a, b) static_assert(false, "the host's min")
#define max(a, b) static_assert(false, "the host's max")
#define near
#define far
#define small char
#define interface struct
#define Status int
#define None 0L
#define ERROR 0
// NOLINTEND

#include <tandem/c.h>

#include <tandem/policy.hpp>
#include <tandem/tandem.hpp>

namespace {

template <class Algorithm>
bool trains(Algorithm agent) {
  tandem::Pendulum environment;
  const tandem::TrainResult result =
      tandem::train(agent, environment, {.steps = 300, .threads = 2});
  tandem::Policy policy = tandem::Policy::from_bytes(result.policy.to_bytes());
  return result.updates > 0 && std::isfinite(policy.act({1, 0, 0})[0]) &&
         !tandem::export_header(policy).empty();
}

}  // namespace

int main() {
  // A shell's background job inherits an ignored SIGINT.
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
  const tandem::EnvironmentSpec spec = tandem::Pendulum::spec();
  const tandem::NetworkOptions wide{.hidden = {512, 512}};
  const bool trained =
      trains(tandem::Td3(
          spec,
          {.network = wide, .warmup_steps = 295, .noise = {.sigma = 0}, .target_noise = 0})) &&
      trains(tandem::Ppo(spec, {.rollout_steps = 128}));
  const auto missing = tandem::Policy::try_load("no such policy.safetensors");
  const bool reported = !missing && missing.error().find("no such policy") != std::string::npos;
  const bool handlers_untouched =
      std::signal(SIGINT, SIG_DFL) == SIG_DFL && std::signal(SIGTERM, SIG_DFL) == SIG_DFL;
  return trained && reported && handlers_untouched ? 0 : 1;
}
