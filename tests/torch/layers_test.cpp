#include "torch/libtorch.hpp"

namespace tandem::test {
namespace {

template <class B>
void check_branches() {
  Random random(1);
  const Space observation = Dict({{"a", Box({3})}, {"b", Box({17})}, {"c", Box({2})}});
  for (const Index action_layer : {0, 1, 2}) {
    auto network = B().network(
        {.observation = observation,
         .outputs = 2,
         .options = {.hidden = {19, 7},
                     .activation = Activation::tanh,
                     .embedders = {{"a", {.layers = {{9}, {5}}, .activation = Activation::relu}},
                                   {"b", {.layers = {Layer{3}}}}},
                     .action_layer = action_layer},
         .actions = 3},
        1);
    const Matrix rows = random_matrix(13, 22, random);
    const Matrix actions = random_matrix(13, 3, random);
    const Matrix gradient = random_matrix(13, 2, random);

    const Leaves leaves(read_weights(network));
    const at::Tensor x = tensor_of(rows).to(at::kDouble);
    const at::Tensor action = tensor_of(actions).to(at::kDouble).requires_grad_();
    at::Tensor y = at::cat(
        {leaves.linear("embedders.a.1", leaves.linear("embedders.a.0", x.slice(1, 0, 3)).relu())
             .relu(),
         leaves.linear("embedders.b.0", x.slice(1, 3, 20)).tanh(), x.slice(1, 20)},
        1);
    for (Index i = 0; i < 3; ++i) {
      if (i == action_layer) y = at::cat({y, action}, 1);
      y = i < 2 ? leaves.linear(detail::text("hidden.", i), y).tanh() : leaves.linear("output", y);
    }
    y.backward(tensor_of(gradient).to(at::kDouble));

    CHECK(distance(flat(network.forward({rows, actions})), flat(y)) < 1e-5);
    network.backward(gradient);
    leaves.check_gradients(network, 1e-5);
    network.forward({rows, actions}, Gradient::input);
    CHECK(distance(flat(network.input_gradient(gradient)), flat(action.grad())) < 1e-5);
  }
}

/// One step of a cell, from its equations. The state is h, or h and then c.
at::Tensor cell_step(Cell cell, const Leaves& leaves, const at::Tensor& x,
                     const at::Tensor& state) {
  const at::Tensor h = state.slice(1, 0, 4);
  const auto in =
      (x.mm(leaves.at("recurrent.weight_ih_l0").t()) + leaves.at("recurrent.bias_ih_l0"))
          .split(4, 1);
  if (cell == Cell::mingru) return (1 - in[0].sigmoid()) * h + in[0].sigmoid() * in[1];
  const auto back =
      (h.mm(leaves.at("recurrent.weight_hh_l0").t()) + leaves.at("recurrent.bias_hh_l0"))
          .split(4, 1);
  const auto gate = [&](int i) { return (in[i] + back[i]).sigmoid(); };
  if (cell == Cell::gru) return (1 - gate(1)) * (in[2] + gate(0) * back[2]).tanh() + gate(1) * h;
  const at::Tensor c = gate(1) * state.slice(1, 4) + gate(0) * (in[2] + back[2]).tanh();
  return at::cat({gate(3) * c.tanh(), c}, 1);
}

}  // namespace

TEST_CASE("Embedders and an action that joins later match autograd", "[torch]") {
  check_branches<Torch>();
  check_branches<BasicDense<InstructionSet::baseline>>();
  check_branches<Dense>();
}

TEST_CASE("Stacked byte frames go through convolution, batch norm and the user's module",
          "[torch]") {
  Random random(2);
  const detail::RowLayout layout({Image({2, 7, 9}), Discrete(2)}, 2);
  const at::Tensor pixels = at::randint(256, {5, 4, 7, 9}, at::kFloat);
  Matrix rows(5, layout.width());
  for (Index i = 0; i < 10; ++i) {
    layout.pack(flat(pixels.view({10, -1})[i]), {}, detail::RowLayout::State::live,
                rows.flat().subspan(i * layout.frame_width(), layout.frame_width()));
  }
  const CustomModule pool =
      torch_module([](const ModuleShape&) { return torch::nn::AdaptiveAvgPool2d(1); });
  TorchNetwork network({.observation = layout.spec().observation,
                        .outputs = 2,
                        .options = {.hidden = {},
                                    .embedder = {{.layers = {{.size = 3, .kernel = 3, .stride = 2},
                                                             {.size = 3, .module = pool}},
                                                  .batch_norm = true}}},
                        .history = 2});

  const Leaves leaves(read_weights(network));
  const auto norm = [&](const std::string& layer, const at::Tensor& x) {
    return at::batch_norm(x, leaves.at(layer + ".norm.weight"), leaves.at(layer + ".norm.bias"), {},
                          {}, true, 0.1, 1e-5, false)
        .relu();
  };
  const at::Tensor convolved =
      at::conv2d(pixels.to(at::kDouble) / 255, leaves.at("embedders.0.weight"),
                 leaves.at("embedders.0.bias"), 2);
  const at::Tensor y =
      leaves.linear("output", norm("embedders.1", norm("embedders.0", convolved).mean({2, 3})));
  const Matrix gradient = random_matrix(5, 2, random);
  y.backward(tensor_of(gradient).to(at::kDouble));
  CHECK(distance(flat(network.forward({rows})), flat(y)) < 1e-4);
  network.backward(gradient);
  leaves.check_gradients(network, 2e-3);

  // One row has no variance to normalise by.
  network.forward({rows.view().row_range(0, 1)});
  CHECK(all_finite(read_weights(network)));
}

TEST_CASE("Each cell follows its equations over sequences of unequal length", "[torch]") {
  Random random(3);
  for (const Cell cell : {Cell::lstm, Cell::gru, Cell::mingru}) {
    TorchNetwork network({.observation = Box({3}),
                          .outputs = 2,
                          .options = {.hidden = {}, .recurrent = {{cell, 4}}}});
    const std::vector<Index> lengths{2, 5, 1};
    const Matrix rows = random_matrix(8, 3, random);
    const Matrix states = random_matrix(3, network.state_size(), random);
    const Matrix gradient = random_matrix(8, 2, random);

    const Leaves leaves(read_weights(network));
    std::vector<at::Tensor> outputs;
    for (Index sequence = 0; sequence < 3; ++sequence) {
      at::Tensor state = tensor_of(states).to(at::kDouble).narrow(0, sequence, 1);
      for (Index t = 0; t < lengths[sequence]; ++t) {
        const Index row = std::ssize(outputs);
        network.evaluate(
            {.observations = rows.view().row_range(row, 1), .states = detail::as_row(flat(state))});
        state = cell_step(cell, leaves, tensor_of(rows).to(at::kDouble).narrow(0, row, 1), state);
        CHECK(distance(flat(network.next_states()), flat(state)) < 1e-5);
        outputs.push_back(leaves.linear("output", state.slice(1, 0, 4)));
      }
    }
    at::cat(outputs).backward(tensor_of(gradient).to(at::kDouble));
    CHECK(distance(
              flat(network.forward({.observations = rows, .states = states, .lengths = lengths})),
              flat(at::cat(outputs))) < 1e-5);
    network.backward(gradient);
    leaves.check_gradients(network, 1e-5);
    CHECK_REFUSED("states of [8,", network.evaluate({.observations = rows, .states = states}));
  }
}

TEST_CASE("IMPALA's network and padding are those of the paper and of PyTorch", "[torch]") {
  Random random(5);
  DenseNetwork network(
      {Box({2, 9, 12}), 2, {.hidden = {}, .embedder = {{.scheme = Scheme::impala}}}});
  const Matrix rows = random_matrix(3, 216, random);
  const at::Tensor images = tensor_of(rows).to(at::kDouble).view({3, 2, 9, 12});
  const Leaves leaves(read_weights(network));
  const auto convolve = [&](const std::string& name, const at::Tensor& x) {
    return at::conv2d(x, leaves.at(name + ".weight"), leaves.at(name + ".bias"), 1, 1);
  };
  at::Tensor x = images;
  for (const std::string stage : {"embedders.0", "embedders.1", "embedders.2"}) {
    x = at::max_pool2d(convolve(stage, x), 3, 2, 1);
    for (const std::string& block : {stage + ".blocks.0", stage + ".blocks.1"})
      x = x + convolve(block + ".conv2", convolve(block + ".conv1", x.relu()).relu());
  }
  CHECK(distance(flat(network.evaluate({rows})),
                 flat(leaves.linear("output", x.relu().flatten(1)))) < 1e-5);

  DenseNetwork same(
      {Box({2, 9, 12}),
       2,
       {.hidden = {},
        .embedder = {{.layers = {{.size = 3, .kernel = 4, .padding = Padding::same()}}}}}});
  const Leaves own(read_weights(same));
  x = at::conv2d(images, own.at("embedders.0.weight"), own.at("embedders.0.bias"), 1, "same");
  CHECK(distance(flat(same.evaluate({rows})), flat(own.linear("output", x.relu().flatten(1)))) <
        1e-5);
}

TEST_CASE("Attention is PyTorch's, within a pre-norm transformer layer", "[torch]") {
  Random random(6);
  DenseNetwork network(
      {Box({3, 6}),
       2,
       {.hidden = {},
        .embedder = {{.scheme = Scheme::empty, .entities = {{PoolType::average, 1, 2}}}}}});
  Matrix row = random_matrix(1, 18, random);
  std::fill_n(&row(0, 6), 6, 0.0F);
  const Weights weights = read_weights(network);
  const std::string layer = "embedders.attention.0.";
  torch::nn::MultiheadAttention attention(6, 2);
  for (const auto& item : attention->named_parameters())
    item.value().set_data(tensor_of(weights.at(layer + "self_attn." + item.key())));

  const Leaves leaves(weights);
  at::Tensor x = tensor_of(row).view({3, 6}).index_select(0, at::tensor({0, 2}));
  const at::Tensor normed = at::layer_norm(x, {6}).unsqueeze(1);
  x = x + std::get<0>(attention(normed, normed, normed)).squeeze(1);
  x = x + leaves.linear(layer + "linear2",
                        leaves.linear(layer + "linear1", at::layer_norm(x, {6})).relu());
  CHECK(distance(flat(network.evaluate({row})), flat(leaves.linear("output", x.mean(0, true)))) <
        1e-6);
}

TEST_CASE("An embedder's batch norm and dropout reach the target, which stays fixed", "[torch]") {
  Dqn<Torch> agent(
      CartPole::spec(),
      {.network = {.hidden = {},
                   .embedder = {{.layers = {Layer{8}}, .batch_norm = true, .dropout = 0.5}}},
       .batch_size = 8,
       .warmup_steps = 10,
       .target_every = 20});
  CartPole environment;
  auto& model = agent.model();
  const Weights start = read_weights(model.target());
  train(agent, environment, {.steps = 29});
  CHECK(read_weights(model.target()) == start);
  train(agent, environment, {.steps = 1});
  CHECK(read_weights(model.target()) == read_weights(model.online()));
  CHECK(read_weights(model.target())["embedders.0.norm.running_mean"] !=
        start.at("embedders.0.norm.running_mean"));

  Random random(4);
  const Matrix probe = random_matrix(6, 4, random);
  CHECK(flat(model.target().evaluate({probe})) == flat(model.target().evaluate({probe})));
  const std::vector<float> dropped = flat(model.online().forward({probe}));
  CHECK(flat(model.online().forward({probe})) != dropped);
}

TEST_CASE("With memory or batch norm PPO's ratio still starts at 1", "[torch]") {
  const NetworkOptions lstm{.hidden = {6}, .output_scale = 3, .recurrent = {{Cell::lstm, 5}}};
  const NetworkOptions gru{.hidden = {6}, .output_scale = 3, .recurrent = {{Cell::gru, 5}}};
  const NetworkOptions normed{
      .hidden = {}, .output_scale = 3, .embedder = {{.layers = {Layer{6}}, .batch_norm = true}}};
  for (const NetworkOptions& network : {lstm, gru, normed}) {
    Ppo<Torch> agent(
        CartPole::spec(),
        {.network = network,
         .batch_size = 1000,
         .rollout_steps = 90,
         .epochs = 1,
         .clip_range = 1e-4,
         .sequence_steps = network.recurrent ? std::optional<std::int64_t>(7) : std::nullopt});
    const auto check = [](const Progress& progress) {
      CHECK(progress.metrics.find("train/clip_fraction").value_or(0) == 0);
    };
    CHECK(train(agent, [] { return CartPole(); },
                {.steps = 360, .environments = 3, .progress_seconds = 0, .on_progress = check})
              .updates == 4);
  }
}

TEST_CASE("Recurrent state is kept for each stream and zeroed at each reset", "[torch]") {
  Impala<Torch> agent({Box({1}), Box({1})},
                      {.network = {.hidden = {}, .output_scale = 1, .recurrent = Recurrence()},
                       .distribution = {.initial_deviation = 1e-6}});
  const auto step = [&](StreamId stream, double observation, bool ends) {
    const float action = agent.act_for(stream, observation)[0];
    agent.observe_for(stream, {.next_observation = 0, .truncated = ends});
    return action;
  };
  const std::array alone{step(0, 5, false), step(0, 0, true)};
  CHECK(std::abs(step(0, 0, true) - alone[1]) > 1e-3);
  const float first = step(0, 5, false);
  step(1, -9, false);
  CHECK(distance({first, step(0, 0, true)}, alone) < 1e-5);
}

TEST_CASE("sequence_steps does not shorten GAE", "[torch]") {
  Ppo<Torch> agent({Box({1}), Discrete(2)},
                   {.gamma = 0.5,
                    .network = {.hidden = {}, .recurrent = {{Cell::gru, 3}}},
                    .lambda = 1,
                    .rollout_steps = 6,
                    .sequence_steps = 1});
  for (int step = 0; step < 6; ++step) {
    agent.act(step);
    agent.observe({.reward = step % 3 == 2 ? 8.0 : 0.0,
                   .next_observation = step + 1,
                   .terminated = step % 3 == 2});
  }
  agent.update();
  const auto returns = driver_of<detail::EpochDriver>(agent).batch().returns;
  CHECK(distance({returns[0], returns[2], returns[4], returns[6]}, {2, 4, 8, 2}) < 1e-6);
}

TEST_CASE("sequence_steps limits how far back the gradient reaches", "[torch]") {
  const auto weights = [](std::int64_t length) {
    Ppo<Torch> agent(Recall::spec(), {.network = {.hidden = {}, .recurrent = {{Cell::gru, 3}}},
                                      .rollout_steps = 40,
                                      .epochs = 1,
                                      .sequence_steps = length});
    Recall environment;
    return train(agent, environment, {.steps = 40}).policy.weights();
  };
  CHECK(weights(10) == weights(99));
  CHECK(weights(10) != weights(3));
}

}  // namespace tandem::test
