#include "support/testing.hpp"

namespace tandem::test {

TEMPLATE_TEST_CASE("A target starts equal, stays fixed, and moves when it is due", "[nn]",
                   EVERY_BACKEND) {
  const NetworkSpec spec{.observation = Box({3}), .outputs = 2, .options = {.hidden = {17}}};
  for (const TargetSyncOptions options :
       {TargetSyncOptions{3, 1}, TargetSyncOptions{1, 0.25}, TargetSyncOptions{2, 0.5}}) {
    auto online = TestType().network(spec, 0);
    auto same = TestType().network(spec, 1);
    DenseNetwork dense(spec, 2);
    TargetSync to_same(online, same, options);
    TargetSync to_dense(online, dense, options);
    std::vector<float> expected = flat(read_weights(online));
    CHECK(flat(read_weights(same)) == expected);

    for (int update = 1; update <= 6; ++update) {
      write_weights(online, read_weights(DenseNetwork(spec, 10 + update)));
      const bool due = update % options.every == 0;
      const std::vector<float> now = flat(read_weights(online));
      for (std::size_t i = 0; due && i < now.size(); ++i) {
        expected[i] = static_cast<float>((1 - options.tau) * expected[i] + options.tau * now[i]);
      }
      CHECK(to_same.update() == due);
      CHECK(to_dense.update() == due);
      CHECK(distance(flat(read_weights(same)), expected) < 1e-6);
      CHECK(distance(flat(read_weights(dense)), expected) < 1e-6);
    }
  }
}

TEST_CASE("TargetSync refuses networks of two shapes, and a weight out of range", "[nn]") {
  const DenseNetwork online({.observation = Box({3})});
  DenseNetwork wider({.observation = Box({4})});
  DenseNetwork shallower({.observation = Box({3}), .options = {.hidden = {64}}});
  DenseNetwork same = online.twin();
  CHECK_REFUSED("has the shape [64, 3], but the target's", TargetSync(online, wider));
  CHECK_REFUSED("has 6 parameters and buffers, but the target has 4",
                TargetSync(online, shallower));
  CHECK_REFUSED("tau is 0", TargetSync(online, same, {.tau = 0}));
}

}  // namespace tandem::test
