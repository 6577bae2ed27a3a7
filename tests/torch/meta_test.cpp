// Where tensors go, without a GPU. LibTorch's meta device has shapes and no numbers; here reading
// it gives zeros, so that whole updates run on it, and whatever crosses is counted.

#include <set>

#include "torch/libtorch.hpp"
// After it, which takes an assertion's name back from LibTorch.
#include <ATen/record_function.h>
#include <torch/library.h>

#include "support/scenery.hpp"

#ifdef NDEBUG  // Without it, RecordFunction has another layout than in LibTorch itself.
namespace tandem::test {
namespace {

struct Traffic {
  /// Each makes the host wait for a GPU.
  int reads = 0;
  int blocking_writes = 0;
  Index most_floats_read = 0;
  Index floats_written = 0;
  Index bytes_written = 0;
  /// Operations that were given a tensor in host memory.
  std::set<std::string> on_host{};
  bool paused = false;
};
Traffic traffic;

at::Tensor& count_copy(at::Tensor& to, const at::Tensor& from, bool non_blocking) {
  if (to.is_cpu()) to.zero_();
  if (traffic.paused || to.device() == from.device()) return to;
  if (to.is_cpu()) {
    ++traffic.reads;
    traffic.most_floats_read = std::max(traffic.most_floats_read, to.numel());
  } else {
    traffic.blocking_writes += non_blocking ? 0 : 1;
    (from.scalar_type() == at::kByte ? traffic.bytes_written : traffic.floats_written) +=
        from.numel();
  }
  return to;
}

at::Scalar count_item(const at::Tensor& /*tensor*/) {
  ++traffic.reads;
  return 1.0;
}

/// For the operations whose meta kernels are written in Python.
void shape_on_cpu(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  const bool was = std::exchange(traffic.paused, true);
  const auto move_last = [&](std::size_t count, at::DeviceType device) {
    for (c10::IValue& value : std::span(*stack).last(count)) {
      if (value.isTensor() && value.toTensor().defined())
        value = at::zeros(value.toTensor().sizes(), value.toTensor().options().device(device));
    }
  };
  move_last(operation.schema().arguments().size(), at::kCPU);
  operation.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  move_last(operation.schema().returns().size(), at::kMeta);
  traffic.paused = was;
}

std::unique_ptr<at::ObserverContext> note_devices(const at::RecordFunction& call) {
  static const std::set<std::string> moves{"aten::to", "aten::_to_copy", "aten::copy_",
                                           "aten::zero_", "aten::fill_"};
  for (const c10::IValue& input : call.inputs()) {
    const bool on_host = input.isTensor() && input.toTensor().defined() &&
                         input.toTensor().is_cpu() && input.toTensor().dim() > 0;
    if (on_host && !traffic.paused && !moves.contains(call.name()))
      traffic.on_host.insert(call.name());
  }
  return nullptr;
}

/// Of one round of learning.
Traffic traffic_of(Agent& agent) {
  Scenery world{agent.spec()};
  world.next();
  while (!agent.update_due()) {
    agent.act(world.observation, world.mask);
    agent.observe(world.next());
  }
  traffic = {};
  const auto watch = at::addThreadLocalCallback(at::RecordFunctionCallback(note_devices)
                                                    .needsInputs(true)
                                                    .scopes({at::RecordScope::FUNCTION}));
  agent.update();
  at::removeCallback(watch);
  return traffic;
}

}  // namespace

TEST_CASE("An update stays on its device, and waits for it at most twice", "[torch]") {
  torch::Library kernels(torch::Library::IMPL, "aten", c10::DispatchKey::Meta, __FILE__, __LINE__);
  kernels.impl("copy_", count_copy);
  kernels.impl("_local_scalar_dense", count_item);
  kernels.impl("relu_", +[](at::Tensor& values) -> at::Tensor& { return values; });
  for (const char* name :
       {"convolution", "convolution_backward", "native_layer_norm", "native_layer_norm_backward",
        "native_batch_norm", "native_batch_norm_backward", "where.self", "index_select"})
    kernels.impl(name, torch::CppFunction::makeFromBoxedFunction<&shape_on_cpu>());

  constexpr Index rows = 8;
  const Space seen = Dict({{"camera", Image({1, 12, 12})}, {"speed", Box({2})}});
  const NetworkOptions network{
      .hidden = {33},
      .layer_norm = true,
      .embedders = {{"camera", {.layers = {{3, 4, 2}}, .batch_norm = true}}}};
  const auto check = [&](const char* name, Agent agent, int reads) {
    INFO(name);
    const Traffic found = traffic_of(agent);
    CAPTURE(found.on_host);
    CHECK(found.on_host.empty());
    CHECK(found.blocking_writes == 0);
    CHECK(found.reads == reads);
    CHECK(found.most_floats_read <= 12 * rows);
    CHECK(found.bytes_written >= rows * 144);
    CHECK(found.floats_written < found.bytes_written / 10);
  };
  const Torch meta("meta");
  const auto small = [&](auto options) {
    options.network = network;
    options.batch_size = rows;
    if constexpr (requires { options.replay; }) {
      options.replay.capacity = 100;
      options.warmup_steps = 10;
    }
    return options;
  };
  const EnvironmentSpec reals{seen, Box({1}, -1, 1)};
  check("dqn", Dqn({seen, Discrete(2)}, small(DqnOptions{.target_every = 1}), meta), 2);
  check("ddpg", Ddpg(reals, small(DdpgOptions()), meta), 2);
  check("td3", Td3(reals, small(Td3Options{.policy_delay = 1}), meta), 2);
  check("sac", Sac(reals, small(SacOptions()), meta), 2);
  check("impala", Impala(reals, small(ImpalaOptions{.unroll_steps = rows, .policy_lag = 0}), meta),
        2);
  // Three updates, after one wait for the rollout's values.
  check("ppo", Ppo(reals, small(PpoOptions{.rollout_steps = rows, .epochs = 3}), meta), 1 + 3 * 2);
  // The rollout's images cross for its values, and then once for all the epochs.
  const auto bytes_of_ppo = [&](std::int64_t epochs) {
    Agent agent = Ppo(reals, small(PpoOptions{.rollout_steps = rows, .epochs = epochs}), meta);
    return traffic_of(agent).bytes_written;
  };
  CHECK(bytes_of_ppo(5) == bytes_of_ppo(1));

  Agent on_cpu = Sac(reals, small(SacOptions()), Torch());
  CHECK(traffic_of(on_cpu).on_host.contains("aten::addmm"));
}

}  // namespace tandem::test
#endif
