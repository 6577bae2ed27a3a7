#include "torch/libtorch.hpp"

namespace tandem::test {

TEST_CASE("Tensors of any type and layout cross the boundary element by element", "[torch]") {
  const Box space({2, 3});
  const at::Tensor plain = at::arange(1, 7, at::kFloat).view({2, 3});
  const at::Tensor large = at::zeros({4, 6}, at::kDouble);
  large.slice(0, 1, 3).slice(1, 0, 6, 2).copy_(plain);
  for (const at::Tensor& tensor :
       {plain, plain.to(at::kLong), plain.t().contiguous().t(), plain.unsqueeze(0),
        large.slice(0, 1, 3).slice(1, 0, 6, 2), plain.clone().requires_grad_() * 1}) {
    CHECK(distance(Sample(space, tensor), {1, 2, 3, 4, 5, 6}) == 0);
  }
  CHECK_REFUSED("is it transposed?", Sample(space, plain.t()));
  CHECK_REFUSED("has 0 values", Sample(space, at::Tensor()));

  const at::Tensor out = at::zeros({3, 2}, at::kDouble).t();
  Sample(space, plain).copy_to(out);
  CHECK(out.equal(plain.to(at::kDouble)));

  Es<Torch> agent({Box({3}), Box({1})});
  Policy policy = agent.policy();
  CHECK(policy.act(plain[1])[0] == policy.act({4, 5, 6})[0]);
  CHECK(agent.act_batch(std::array<StreamId, 2>{0, 1}, plain).rows() == 2);
}

TEST_CASE("A background learner learns inside the host's no-grad scope", "[torch]") {
  const torch::NoGradGuard no_gradient;
  const int threads = at::get_num_threads();
  Ddpg<Torch> agent({Box({1}), Box({1}, -1, 1)}, {.batch_size = 4, .warmup_steps = 4});
  const Weights start = agent.policy().weights();
  BackgroundLearner learner(agent);
  for (int step = 0; step < 10; ++step)
    agent.observe({.reward = agent.act(1)[0], .next_observation = 1});
  learner.wait();
  CHECK(agent.policy().weights() != start);
  CHECK_FALSE(c10::GradMode::is_enabled());
  CHECK(at::get_num_threads() == threads);
}

}  // namespace tandem::test
