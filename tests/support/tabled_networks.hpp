#pragma once

// The networks of tests/export/networks.json, which between them have every operation.

#include "io/json.hpp"
#include "support/scenery.hpp"

namespace tandem::test {

struct TabledNetwork {
  std::vector<Field> observation;
  Index history = 1;
  NetworkOptions network;

  void fields(Fields& table) {
    table.add("observation", observation, {});
    table.add("history", history, {});
    table.add("network", network, {});
  }

  detail::PolicySpec policy() const {
    std::vector<Field> bounded = observation;
    for (Field& field : bounded) {
      if (!field.lows.empty()) continue;
      const bool real = field.kind == Kind::real;
      field.lows = {real ? -detail::infinity : 0};
      field.highs = {real ? detail::infinity : field.kind == Kind::byte ? 255 : 1};
    }
    return {.environment = {Space(bounded), Box({5})},
            .decodings = {detail::Decoding::gaussian},
            .network = network,
            .history = history};
  }

  /// As a policy's network, and as a critic's if it can be one.
  std::vector<NetworkSpec> specs() const {
    std::vector all{policy().network_spec()};
    if (!network.recurrent) all.push_back(policy().network_spec(network, 1, 3));
    return all;
  }
};

inline std::map<std::string, TabledNetwork> tabled_networks() {
  const detail::Json document =
      detail::parse_json(contents(TANDEM_ROOT "/tests/export/networks.json"), "the table");
  std::map<std::string, TabledNetwork> all;
  detail::JsonReader(document).visit(all);
  return all;
}

/// With more sequences than one group of them, of unequal lengths.
struct DrawnBatch {
  DrawnBatch(const detail::PolicySpec& policy, const detail::Plan& plan, Index sequences,
             Index longest) {
    Scenery world{policy.environment};
    for (Index i = 0; i < sequences; ++i) lengths.push_back(1 + world.random.below(longest));
    const Index rows = std::accumulate(lengths.begin(), lengths.end(), Index{0});
    observations.resize(rows * policy.history, plan.frame_width);
    for (Index frame = 0; frame < observations.rows(); ++frame) {
      world.next();
      policy.layout().pack(world.observation, {}, detail::RowLayout::State::live,
                           observations.row(frame));
    }
    observations.resize(rows, plan.row_width());
    actions = random_matrix(rows, plan.spec.actions, world.random);
    states = random_matrix(sequences, plan.state_size, world.random);
    gradient = random_matrix(rows, plan.spec.outputs, world.random);
  }
  NetworkInput input() const { return {observations, actions, states, lengths}; }

  std::vector<Index> lengths;
  Matrix observations;
  Matrix actions;
  Matrix states;
  Matrix gradient;
};

/// Every number that a backend gives for one batch, by name.
template <class N>
std::map<std::string, std::vector<float>> results_of(N network, const detail::Plan& plan,
                                                     const DrawnBatch& batch) {
  write_weights(network, shaken_weights(plan));
  std::map<std::string, std::vector<float>> results{
      {"evaluate", flat(network.evaluate(batch.input()))}};
  for (const Mode mode : {Mode::evaluation, Mode::training}) {
    // The backends drop different units.
    if (mode == Mode::training && plan.find<detail::op::Dropout>() != nullptr) break;
    const std::string prefix = mode == Mode::training ? "training: " : "evaluation: ";
    network.set_mode(mode);
    results[prefix + "forward"] = flat(network.forward(batch.input()));
    network.backward(batch.gradient);
    if (plan.spec.actions > 0 || plan.plain_input()) {
      network.forward(batch.input(), Gradient::input);
      results[prefix + "input"] = flat(network.input_gradient(batch.gradient));
    }
    for (const auto& parameter : network.parameters())
      results[prefix + parameter.name()] = parameter.read_gradient().values;
    for (const auto& buffer : network.buffers())
      results[prefix + buffer.name()] = buffer.read().values;
  }
  return results;
}

}  // namespace tandem::test
