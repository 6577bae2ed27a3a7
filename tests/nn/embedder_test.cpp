#include "support/testing.hpp"

namespace tandem::test {
namespace {

std::string weight_shapes(const Space& observation, const NetworkOptions& options,
                          Index actions = 0) {
  std::vector<std::string> shapes;
  for (const auto& parameter : detail::Plan({observation, 1, options, actions}).parameters) {
    if (parameter.name.ends_with(".weight")) shapes.push_back(detail::text(parameter.shape));
  }
  return detail::text(shapes);
}

std::string scheme_shapes(const Space& observation, Scheme scheme) {
  return weight_shapes(observation, {.hidden = {}, .embedder = {{.scheme = scheme}}});
}

}  // namespace

TEMPLATE_TEST_CASE("An embedder divides, subtracts and clips before the network sees a field",
                   "[nn]", EVERY_BACKEND) {
  const EnvironmentSpec spec{
      Dict({{"raw", Box({3})}, {"bytes", Image({3})}, {"gear", Discrete(3, 1)}}), Discrete(2)};
  const detail::RowLayout layout(spec);
  Matrix row(1, layout.width());
  layout.pack({-40, 10, 40, 0, 51, 255, 2}, {}, detail::RowLayout::State::live, row.flat());
  const auto seen = [&](const std::map<std::string, Embedder>& embedders) {
    auto network = TestType().network(
        {spec.observation, 9, {.hidden = {}, .output_scale = 0, .embedders = embedders}}, 0);
    ArrayData identity{{9, 9}, std::vector<float>(81)};
    for (std::size_t i = 0; i < 81; i += 10) identity.values[i] = 1;
    network.parameter("output.weight").write(identity);
    return flat(network.evaluate({row}));
  };
  CHECK(distance(seen({}), {-40, 10, 40, 0, 0.2, 1, 0, 1, 0}) < 1e-7);
  CHECK(distance(seen({{"raw", {.rescale = 4, .offset = 1}}}), {-11, 1.5, 9, 0, 0.2, 1, 0, 1, 0}) <
        1e-7);
  CHECK(distance(seen({{"raw", {.rescale = 4, .offset = 1, .clip_low = -2, .clip_high = 3}},
                       {"bytes", {.rescale = 51, .offset = 0.5, .clip_high = 2}}}),
                 {-2, 1.5, 3, -0.5, 0.5, 2, 0, 1, 0}) < 1e-7);
}

TEST_CASE("The schemes have their stated layers", "[nn]") {
  CHECK(scheme_shapes(Box({5}), Scheme::empty) == "[1, 5]");
  CHECK(scheme_shapes(Box({5}), Scheme::shallow) == "[128, 5], [1, 128]");
  CHECK(scheme_shapes(Box({5}), Scheme::medium) == "[256, 5], [1, 256]");
  CHECK(scheme_shapes(Box({5}), Scheme::deep) == "[128, 5], [128, 128], [128, 128], [1, 128]");
  CHECK(scheme_shapes(Image({3, 8, 12}), Scheme::shallow) == "[32, 3, 8, 8], [1, 64]");
  CHECK(scheme_shapes(Image({84, 84}), Scheme::medium) ==
        "[32, 1, 8, 8], [64, 32, 4, 4], [64, 64, 3, 3], [1, 3136]");
  CHECK(scheme_shapes(Image({3, 93, 93}), Scheme::deep) ==
        "[32, 3, 5, 5], [32, 32, 3, 3], [64, 32, 3, 3], [64, 64, 3, 3], [128, 64, 3, 3], [128, "
        "128, 3, 3], [256, 128, 3, 3], [256, 256, 3, 3], [1, 256]");
  CHECK(weight_shapes(Image({36, 36}), {.hidden = {}}) ==
        scheme_shapes(Image({36, 36}), Scheme::medium));
  CHECK(weight_shapes(Box({3}), {.hidden = {400, 300}, .action_layer = 1}, 2) ==
        "[400, 3], [300, 402], [1, 300]");
}

TEST_CASE("An embedder that cannot work is refused with what would", "[nn]") {
  CHECK_REFUSED("at least 36x36, not 35x40", scheme_shapes(Image({1, 35, 40}), Scheme::medium));
  CHECK_REFUSED("at least 93x93, not 93x92", scheme_shapes(Image({1, 93, 92}), Scheme::deep));
  const auto with = [](const Embedder& embedder) {
    return weight_shapes(Box({5}), {.embedder = embedder});
  };
  CHECK_REFUSED("needs an image before it", with({.layers = {{4}, {.size = 4, .kernel = 3}}}));
  CHECK_REFUSED("kernel of 6, but its input's side is only 5", with({.layers = {{4, 6}}}));
  CHECK_REFUSED("'padding', which needs a 'kernel'", with({.layers = {{.size = 4, .padding = 1}}}));
  CHECK_REFUSED("over half its 'kernel'",
                with({.layers = {{.pool = {{.kernel = 2, .padding = 2}}}}}));
  CHECK_REFUSED("go inside 'pool'", with({.layers = {{.kernel = 2, .pool = Pooling()}}}));
  CHECK_REFUSED("change 'dimensions'", with({.layers = {{4, 2}}, .dimensions = 2}));
  CHECK_REFUSED("the pool of the layer embedders.0",
                with({.layers = {{.size = 4, .kernel = 4, .pool = {{.kernel = 3}}}}}));
  CHECK_REFUSED("no convolution or pool", with({.layers = {{4}}, .dimensions = 1}));
  CHECK_REFUSED("there is none", weight_shapes(Box({5}), {.hidden = {}, .blocks = 1}));
  CHECK_REFUSED(
      "at least 6x6",
      weight_shapes(
          Image({5, 5}),
          {.embedder = {{.layers = {{.size = 2, .kernel = 3, .pool = {{.kernel = 2}}}, {2, 2}}}}}));
  CHECK_REFUSED("both 'scheme' and 'layers'", with({.scheme = Scheme::deep, .layers = {Layer{4}}}));
  CHECK_REFUSED("one-hot", weight_shapes(Discrete(9), {.embedder = {{.clip_high = 5}}}));
  CHECK_FALSE(
      detail::Plan({Dict({{"a", Discrete(3)}, {"b", Box({1})}}), 1, {.embedder = {{.offset = 1}}}})
          .inputs[0]
          .transforms());
  CHECK_REFUSED("has no layers", with({.dropout = 0.5}));
  CHECK_REFUSED("clip_low above clip_high", with({.clip_low = 1, .clip_high = 0}));
}

}  // namespace tandem::test
