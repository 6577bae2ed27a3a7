#pragma once

#include <utility>
#include <vector>

#include "tandem/models/detail/heads.hpp"
#include "tandem/nn/spec.hpp"

namespace tandem::detail {

/// What a policy's outputs say besides its deterministic action.
enum class PolicyKind : std::uint8_t {
  /// Nothing that is known.
  plain,
  /// They are a distribution's, with learned log-deviations. One extra output is the value.
  stochastic,
  q_values,
  /// They are advantages, and the last extra output is the state's value.
  dueling_q_values,
  /// The extra outputs are the log-deviations of Gaussians, before the tanh.
  squashed_gaussian,
};
constexpr std::array<std::string_view, 5> names_of(PolicyKind /*kind*/) {
  return {"plain", "stochastic", "q_values", "dueling_q_values", "squashed_gaussian"};
}

/// All of a policy but its numbers: what a sampler builds, and what a policy file describes.
struct PolicySpec {
  EnvironmentSpec environment{};
  /// One for each field of the action.
  std::vector<Decoding> decodings{};
  NetworkOptions network{};
  /// Outputs after the heads', which only the learner reads.
  Index extra_outputs = 0;
  Index history = 1;
  bool normalized = false;
  /// Fields of the observation that the policy does not see.
  std::vector<std::string> critic_only{};
  /// Not among the `fields`. A file has it apart from them, where version 1 passes over it.
  PolicyKind kind = PolicyKind::plain;
  /// Whether it was learned by imitation, and so has met no critic. A file has it beside the kind.
  bool cloned = false;

  RowLayout layout() const { return RowLayout(environment, history); }
  Heads heads() const { return {environment, decodings}; }

  /// Any network over this policy's observations, such as its critic.
  NetworkSpec network_spec(NetworkOptions options, Index outputs, Index actions = 0) const {
    for (const Field& field : environment.observation.fields()) {
      if (normalized && field.kind == Kind::real && embedder_of(options, field.name).entities &&
          !embedder_of(network, field.name).entities)
        refuse("normalize_observations would hide which entities of '", field.name,
               "' are absent, because only the critic takes it as a list; give the field "
               "'entities' in 'network' too");
    }
    return {.observation = environment.observation,
            .outputs = outputs,
            .options = std::move(options),
            .actions = actions,
            .history = history,
            .mask_size = environment.mask_size()};
  }
  NetworkSpec network_spec() const {
    NetworkSpec acting = network_spec(network, heads().outputs() + extra_outputs);
    acting.unseen = critic_only;
    return acting;
  }

  void fields(Fields& table) {
    table.add("environment", environment, "Its spaces.");
    table.add("decodings", decodings, "How outputs become each field of the action.");
    table.add("network", network, "Its layers.");
    table.add("extra_outputs", extra_outputs, "Outputs that acting ignores.",
              Range::between(0, 1e9));
    table.add("history", history, "Observations in the network's input.", Range::between(1, 1e4));
    table.add("normalized", normalized, "Whether real observations are standardised.");
    table.add("critic_only", critic_only, "Observation fields that it does not need.");
  }
};

}  // namespace tandem::detail
