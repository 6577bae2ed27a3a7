// The kernels call no allocator at all, which kernel_symbols.sh proves. This counts the rest.

#include <atomic>
#include <cstdlib>

#include "support/scenery.hpp"
#include "support/testing.hpp"

namespace {

std::atomic<std::int64_t> allocations = 0;

void* counted(std::size_t size, std::size_t alignment) {
  ++allocations;
  // Windows has no aligned_alloc. The start of the whole block is kept just before what is handed
  // out.
  auto* whole = static_cast<std::byte*>(std::malloc(size + alignment + sizeof(void*)));
  if (whole == nullptr) throw std::bad_alloc();
  std::byte* block = whole + sizeof(void*);
  block += -reinterpret_cast<std::uintptr_t>(block) % alignment;
  std::memcpy(block - sizeof(void*), static_cast<const void*>(&whole), sizeof(void*));
  return block;
}

void release(void* block) {
  void* whole = nullptr;
  if (block != nullptr)
    std::memcpy(static_cast<void*>(&whole), static_cast<std::byte*>(block) - sizeof(void*),
                sizeof(void*));
  std::free(whole);
}

}  // namespace

void* operator new(std::size_t size) { return counted(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return counted(size, alignof(std::max_align_t));
}
void* operator new(std::size_t size, std::align_val_t to) {
  return counted(size, static_cast<std::size_t>(to));
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { release(block); }
void operator delete(void* block, std::align_val_t /*to*/) noexcept { release(block); }
void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*to*/) noexcept {
  release(block);
}

namespace tandem::test {
namespace {

/// The allocations of a second call, after a first that must have made some.
template <class Work>
std::int64_t after_warm_up(const Work& work) {
  const std::int64_t start = allocations;
  work();
  const std::int64_t warm = allocations;
  work();
  const std::int64_t made = allocations - warm;
  CHECK(warm > start);
  return made;
}

void play(Agent& agent) {
  for (int step = 0; step < 4096; ++step) {
    agent.observe({.reward = agent.act({0, 1})[0],
                   .next_observation = {0, 1},
                   .terminated = step % 16 == 15});
    agent.update();
  }
}

}  // namespace

TEST_CASE("A wide dense network does not allocate after warm-up") {
  DenseNetwork network({.observation = Box({20}),
                        .outputs = 3,
                        .options = {.hidden = {512, 300}, .layer_norm = true}});
  Descent descent;
  descent.add(network.block(), Adam{}, 1e-3);
  const Matrix input(500, 20);
  const Matrix gradient(500, 3);
  CHECK(after_warm_up([&] {
          for (const Index rows : {500, 1, 64}) {
            network.evaluate({input.view().row_range(0, rows)});
            network.forward({input.view().row_range(0, rows)});
            network.backward(gradient.view().row_range(0, rows));
            descent.step();
          }
        }) == 0);
}

TEST_CASE("Nor does one with images, entities and memory, as it trains or once it has shipped") {
  const detail::PolicySpec spec{
      .environment = {Dict({{"eye", Image({2, 20, 20})}, {"foes", Box({5, 3})}}), Box({2})},
      .decodings = {detail::Decoding::gaussian},
      .network = {
          .activation = Activation::gelu,
          .embedders = {{"eye", {.scheme = Scheme::impala, .batch_norm = true, .dropout = 0.1}},
                        {"foes", {.entities = {{.attention = 1}}}}},
          .recurrent = {{Cell::gru, 9}}}};
  DenseNetwork network(spec.network_spec());
  const Matrix rows(20, spec.layout().width());
  const Matrix states(20, 9);
  const Matrix gradient(20, 2);
  const std::vector<std::vector<Index>> layouts{std::vector<Index>(20, 1), {20}, {3, 9, 8}};
  CHECK(after_warm_up([&] {
          for (const std::vector<Index>& lengths : layouts) {
            const NetworkInput input{
                rows, {}, states.view().row_range(0, std::ssize(lengths)), lengths};
            network.evaluate(input);
            network.forward(input);
            network.backward(gradient);
          }
        }) == 0);

  const Policy policy = random_policy(spec);
  Policy::State state(policy);
  const std::vector<float> observation(policy.spec().observation.size(), 1);
  std::array<float, 2> action{};
  const std::int64_t before = allocations;
  const bool acted = static_cast<bool>(policy.try_act(state, observation, action));
  const std::int64_t made = allocations - before;
  CHECK((made == 0 && acted));
}

TEST_CASE("Neither does an agent's whole loop") {
  for (const auto& entry : detail::entries_of(registry()).algorithms) {
    INFO(entry.first);
    const EnvironmentSpec spec{Box({2}),
                               entry.first.ends_with("qn") ? Space(Discrete(2)) : Box({1}, -1, 1)};
    std::vector<std::string> settings{"algorithm=" + entry.first, "network.hidden=[8]"};
    if (entry.first != "es") settings.emplace_back("batch_size=20");
    Agent agent = Config::parse("{}", settings).make_agent(spec);
    CHECK(after_warm_up([&] { play(agent); }) == 0);
    CHECK(agent.updates() > 0);
  }
}

TEST_CASE("Nor does it with batches of several blocks, or with values kept from acting") {
  const std::vector<std::vector<std::string>> cases{
      {"algorithm=ppo", "rollout_steps=1024", "epochs=1"},
      {"algorithm=ppo", "rollout_steps=1024", "epochs=1", "network.recurrent.size=4",
       "normalize_observations=true"},
      {"algorithm=impala"},
      {"algorithm=sac", "update_every=256"},
      {"algorithm=sac", "update_every=256", "quantiles=5"}};
  for (std::vector<std::string> settings : cases) {
    INFO(detail::text(settings));
    settings.insert(settings.end(), {"network.hidden=[8]", "batch_size=512"});
    Agent agent = Config::parse("{}", settings).make_agent({Box({2}), Box({1}, -1, 1)});
    CHECK(after_warm_up([&] { play(agent); }) == 0);
    CHECK(agent.updates() > 0);
  }
}

TEST_CASE("A policy does not allocate, even in its first action") {
  for (const Index width : {64, 5000}) {
    const Policy policy = random_policy(
        {.environment = {Box({2}), Dict({{"move", Discrete(2)}, {"push", Box({3})}}), true},
         .decodings = {detail::Decoding::categorical, detail::Decoding::gaussian},
         .network = {.hidden = {width}, .layer_norm = true, .recurrent = Recurrence()},
         .history = 3,
         .normalized = true});
    Policy::State state(policy);
    std::array<float, 4> action{};
    const std::int64_t before = allocations;
    const float first = policy.act(state, {0, 1}, {0, 1})[0];
    const bool acted = static_cast<bool>(policy.try_act(state, {0, 1}, action, {1, 0}));
    const std::int64_t made = allocations - before;
    CHECK((made == 0 && acted && first == 1 && action[0] == 0));
  }
}

}  // namespace tandem::test
