// Runs each network of networks.json on the dense trainer, LibTorch, the row program and the C
// file. tests/python/test_onnx.py gives the same table to ONNX Runtime.

#include <set>

#include "dense/row_program.hpp"
#include "platform/thread_pool.hpp"
#include "support/exported_c.hpp"
#include "support/tabled_networks.hpp"

namespace tandem::test {
namespace {

void check_same(const std::map<std::string, std::vector<float>>& got,
                const std::map<std::string, std::vector<float>>& expected) {
  REQUIRE(got.size() == expected.size());
  for (const auto& [name, numbers] : expected) {
    INFO(name);
    float size = 1;
    for (const float number : numbers) size = std::max(size, std::abs(number));
    // A bias before batch norm has no gradient but rounding.
    const bool bias = name.starts_with("training") && name.ends_with("bias");
    CHECK(distance(got.at(name), numbers) < (bias ? 3e-4 : 3e-5) * size);
  }
}

void check_trainers(const detail::PolicySpec& policy, const NetworkSpec& spec) {
  const detail::Plan plan(spec);
  const DrawnBatch batch(policy, plan, 53, plan.state_size > 0 ? 11 : 1);
  const auto baseline = results_of(DenseNetwork<InstructionSet::baseline>(spec), plan, batch);
#ifdef TANDEM_TEST_TORCH
  const auto expected = results_of(TorchNetwork(spec), plan, batch);
#else
  const auto& expected = baseline;
#endif
  check_same(baseline, expected);
  if (available(InstructionSet::avx2))
    check_same(results_of(DenseNetwork<InstructionSet::avx2>(spec), plan, batch), expected);
  if (available(InstructionSet::avx512))
    check_same(results_of(DenseNetwork<InstructionSet::avx512>(spec), plan, batch), expected);

  const auto alone = results_of(DenseNetwork(spec), plan, batch);
  detail::ThreadPool pool(3);
  const detail::ThreadPool::Scope scope(pool);
  CHECK(results_of(DenseNetwork(spec), plan, batch) == alone);
}

void check_row_program(const detail::PolicySpec& policy) {
  const auto plan = std::make_shared<detail::Plan>(policy.network_spec());
  const DrawnBatch batch(policy, *plan, 300, 1);
  DenseNetwork network(plan->spec);
  write_weights(network, shaken_weights(*plan));
  const Matrix expected(network.evaluate(batch.input()));
  for (const InstructionSet set : available_sets()) {
    const detail::RowProgram program(plan, read_weights(network), set);
    for (Index row = 0; row < expected.rows(); row += 13) {
      std::vector<float> arena(program.arena_size(), not_a_number);
      std::ranges::copy(batch.states.row(row), arena.begin());
      CHECK(distance(program.run(batch.observations.row(row), arena.data()), expected.row(row)) <
            2e-5);
      if (plan->state_size > 0)
        CHECK(distance(std::span(arena).first(plan->state_size), network.next_states().row(row)) <
              1e-5);
    }
  }
}

}  // namespace

TEST_CASE("Every operation gives the same numbers on every executor", "[export]") {
  std::set<std::size_t> operations;
  std::set<Activation> activations{Activation::identity};
  std::set<Cell> cells;
  for (const auto& [name, tabled] : tabled_networks()) {
    INFO(name);
    const detail::PolicySpec policy = tabled.policy();
    for (const NetworkSpec& spec : tabled.specs()) {
      INFO(spec.actions << " actions");
      check_trainers(policy, spec);
      for (const detail::Node& node : detail::Plan(spec).nodes) {
        operations.insert(node.operation.index());
        if (const auto* activate = node.as<detail::op::Activate>())
          activations.insert(activate->activation);
        if (const auto* recur = node.as<detail::op::Recur>()) cells.insert(recur->cell);
      }
    }
    check_row_program(policy);
#ifndef _WIN32
    check_export(Policy::from_bytes(random_policy(policy).to_bytes()), "-O0");
#endif
  }
  // Only LibTorch runs a module of the user's.
  CHECK(operations.size() + 1 == std::variant_size_v<detail::Operation>);
  CHECK(activations.size() == names_of(Activation()).size());
  CHECK(cells.size() == names_of(Cell()).size());
}

TEST_CASE("A policy is stored as version 1 unless it uses something that version 1 lacks",
          "[export]") {
  const auto stored = [](const Space& observation, const NetworkOptions& network) {
    const std::vector<std::byte> bytes =
        Ppo({observation, Discrete(2)}, {.network = network}).policy().to_bytes();
    return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  const auto has = [](const std::string& file, const char* words) {
    return file.find(words) != std::string::npos;
  };
  const std::string old = stored(
      Image({9, 9}),
      {.embedder = {{.layers = {{3, 2, 2}}, .batch_norm = true}}, .recurrent = {{Cell::gru, 2}}});
  CHECK(has(old, R"("version":"1")"));
  for (const char* key : {"padding", "pool", "blocks", "dimensions", "entities"})
    CHECK_FALSE(has(old, key));

  for (const NetworkOptions& network : std::vector<NetworkOptions>{
           {.activation = Activation::silu},
           {.embedder = {{.layers = {{3}}, .activation = Activation::gelu}}},
           {.embedder = {{.scheme = Scheme::impala}}},
           {.embedder = {{.layers = {{.size = 3, .kernel = 1, .padding = Padding::same()}}}}},
           {.embedder = {{.layers = {{.pool = Pooling()}}}}},
           {.embedder = {{.entities = Entities()}}},
           {.recurrent = {{Cell::mingru, 2}}},
           {.blocks = 1}})
    CHECK(has(stored(Box({5, 5}), network), R"("version":"2")"));
  CHECK(has(stored(Box({5}), {.embedder = {{.layers = {{3, 2}}}}}), R"("version":"2")"));
}

}  // namespace tandem::test
