#include "support/testing.hpp"
#include "tandem/math/detail/moments.hpp"

namespace tandem::test {
namespace {

NetworkSpec small_critic() {
  return {.observation = Box({3}),
          .outputs = 2,
          .options = {.hidden = {9, 5}, .activation = Activation::tanh, .layer_norm = true},
          .actions = 2};
}

}  // namespace

TEMPLATE_TEST_CASE("Parameters are listed, read and overwritten in place", "[nn]", EVERY_BACKEND) {
  auto network =
      TestType().network({.observation = Box({2}), .outputs = 3, .options = {.hidden = {}}}, 0);
  REQUIRE(network.parameters().size() == 2);
  const auto weight = network.parameters()[0];
  CHECK(weight.name() == "output.weight");
  network.parameter("output.bias").write({{3}, {0, 0, 100}});
  const Matrix input = matrix(1, 2, {1, 10});
  for (const float k : {1.0F, 2.0F, 3.0F}) {
    const ArrayData data{{3, 2}, {k, 2, 3, 4, 5, 6}};
    weight.write(data);
    CHECK(weight.read() == data);
    CHECK(distance(flat(network.forward({input})), {k + 20, 43, 165}) == 0);
    network.backward(matrix(1, 3, {1, 2, 3}));
    CHECK(distance(weight.read_gradient().values, {1, 10, 2, 20, 3, 30}) == 0);
  }

  const Weights before = read_weights(network);
  CHECK_REFUSED("has the shape [3, 2], not [2, 3]", weight.write({{2, 3}, {1, 2, 3, 4, 5, 6}}));
  CHECK_REFUSED("has 6 values, not 2", weight.write({{3, 2}, {1, 2}}));
  CHECK_REFUSED("nan", weight.write({{3, 2}, {1, 2, 3, 4, 5, not_a_number}}));
  CHECK_REFUSED("Did you mean 'output.bias'", network.parameter("output.bais"));
  CHECK_REFUSED("'output.bias' has the shape",
                write_weights(network, {{"output.weight", {{3, 2}, {0, 0, 0, 0, 0, 0}}},
                                        {"output.bias", {{1}, {0}}}}));
  CHECK(read_weights(network) == before);
}

TEMPLATE_TEST_CASE("A network owns its input and allows one backward pass per forward", "[nn]",
                   EVERY_BACKEND) {
  Random random(1);
  auto network = TestType().network(small_critic(), 1);
  Matrix observations = random_matrix(6, 3, random);
  Matrix actions = random_matrix(6, 2, random);
  const Matrix gradient = random_matrix(6, 2, random);
  CHECK_REFUSED("needs its own forward", network.backward(gradient));

  network.forward({observations, actions});
  network.backward(gradient);
  const ArrayData expected = network.block().read_gradient();
  CHECK_REFUSED("needs its own forward", network.backward(gradient));

  network.forward({observations, actions}, Gradient::input);
  CHECK_REFUSED("needs its own forward", network.backward(gradient));
  network.input_gradient(random_matrix(6, 2, random));
  CHECK(network.block().read_gradient() == expected);

  const ConstMatrixView outputs = network.forward({observations, actions});
  const std::vector<float> kept = flat(outputs);
  observations.fill(9);
  actions.fill(9);
  network.evaluate({observations, actions});
  CHECK(flat(outputs) == kept);
  CHECK_REFUSED("output gradient of [6, 2], not [5, 2]",
                network.backward(random_matrix(5, 2, random)));
  network.backward(gradient);
  CHECK(network.block().read_gradient() == expected);

  CHECK_REFUSED("observations of [6, 3], not [6, 2]", network.evaluate({actions, actions}));
  CHECK_REFUSED("actions of [6, 2]", network.evaluate({observations}));
}

TEMPLATE_TEST_CASE("Gradients match finite differences", "[nn]", EVERY_BACKEND) {
  Random random(2);
  auto network = TestType().network(small_critic(), 2);
  const Matrix observations = random_matrix(4, 3, random);
  Matrix actions = random_matrix(4, 2, random);
  const Matrix gradient = random_matrix(4, 2, random);
  const auto loss = [&] {
    const auto outputs = flat(network.evaluate({observations, actions}));
    return std::inner_product(outputs.begin(), outputs.end(), gradient.flat().begin(), 0.0);
  };
  network.forward({observations, actions}, Gradient::input);
  const std::vector<float> at_actions = flat(network.input_gradient(gradient));
  for (int i = 0; i < 8; ++i)
    CHECK(distance(at_actions[i], finite_difference(actions.flat()[i], loss, 2e-3F)) < 2e-3);

  network.forward({observations, actions});
  network.backward(gradient);
  for (const auto& parameter : network.parameters()) {
    ArrayData data = parameter.read();
    std::vector<double> expected;
    expected.reserve(data.values.size());
    for (float& value : data.values) {
      expected.push_back(finite_difference(
          value,
          [&] {
            parameter.write(data);
            return loss();
          },
          2e-3F));
    }
    parameter.write(data);
    INFO(parameter.name());
    CHECK(distance(parameter.read_gradient().values, expected) < 3e-3);
  }
}

TEMPLATE_TEST_CASE("Weights move between backends, and a twin shares none", "[nn]", EVERY_BACKEND) {
  Random random(3);
  DenseNetwork dense(small_critic(), 3);
  CHECK(read_weights(TestType().network(small_critic(), 3)) == read_weights(dense));

  auto other = TestType().network(small_critic(), 4);
  CHECK(read_weights(other) != read_weights(dense));
  auto twin = other.twin();
  const Weights original = read_weights(other);
  write_weights(other, read_weights(dense));
  CHECK(read_weights(twin) == original);

  // Long enough for the dense backend to take it in pieces.
  const Matrix observations = random_matrix(1000, 3, random);
  const Matrix actions = random_matrix(1000, 2, random);
  CHECK(distance(flat(other.forward({observations, actions})),
                 flat(dense.evaluate({observations, actions}))) < 1e-5);
}

TEST_CASE("Initialisers have their stated spread", "[nn]") {
  const auto make = [](Initializer initializer) {
    return read_weights(DenseNetwork(
        {.observation = Box({100}),
         .outputs = 50,
         .options = {.hidden = {200}, .initializer = initializer, .output_scale = 0.1}}));
  };
  const auto variance = [](const ArrayData& data) {
    detail::Moments moments;
    for (const float value : data.values) moments.add(value);
    return moments.variance();
  };
  CHECK(distance(variance(make(Initializer::fan_in)["hidden.0.weight"]) * 300, 1) < 0.03);
  CHECK(distance(variance(make(Initializer::he)["hidden.0.weight"]) * 50, 1) < 0.03);
  CHECK(distance(variance(make(Initializer::xavier)["hidden.0.weight"]) * 150, 1) < 0.03);
  CHECK(distance(variance(make(Initializer::he)["output.weight"]) * 100 * 100, 1) < 0.04);
  CHECK(variance(make(Initializer::he)["hidden.0.bias"]) == 0);

  const Matrix tall = matrix(200, 100, make(Initializer::orthogonal)["hidden.0.weight"].values);
  for (const Index column : {0, 1, 99}) {
    double dot = 0;
    for (Index row = 0; row < 200; ++row) dot += tall(row, 0) * tall(row, column);
    CHECK(distance(dot, column == 0 ? 2 : 0) < 1e-5);
  }
}

TEST_CASE("Dropout drops its share, keeps the mean, and has the gradient of what it kept", "[nn]") {
  constexpr Index width = 4000;
  DenseNetwork network(
      {Box({1}), 1, {.hidden = {}, .embedder = {{.layers = {{width}}, .dropout = 0.25}}}});
  write_weights(network, {{"embedders.0.weight", {{width, 1}, std::vector<float>(width, 1)}},
                          {"embedders.0.bias", {{width}, std::vector<float>(width)}},
                          {"output.weight", {{1, width}, std::vector<float>(width, 1.0F / width)}},
                          {"output.bias", {{1}, {0}}}});
  const Matrix one = matrix(1, 1, {1});
  const float dropped = network.forward({one})(0, 0);
  network.backward(one);
  const std::vector<float> gradient = network.parameter("embedders.0.bias").read_gradient().values;
  CHECK(std::abs(std::ranges::count(gradient, 0.0F) - width / 4) < 100);
  CHECK(distance(std::accumulate(gradient.begin(), gradient.end(), 0.0), dropped) < 1e-5);
  CHECK(std::abs(dropped - 1) < 0.04);
  CHECK(network.forward({one})(0, 0) != dropped);
  CHECK(distance(network.evaluate({one})(0, 0), 1) < 1e-5);
}

TEST_CASE("A spec that cannot be built is refused", "[nn]") {
  CHECK_REFUSED("hidden[1] is 0",
                DenseNetwork({.observation = Box({1}), .options = {.hidden = {4, 0}}}));
  CHECK_REFUSED("bytes", DenseNetwork({.observation = Box({1}),
                                       .options = {.hidden = {1'000'000, 1'000'000}}}));
  CHECK_REFUSED(
      "use the torch backend",
      DenseNetwork({.observation = Box({1}), .options = {.module = CustomModule{"mine"}}}));
}

}  // namespace tandem::test
