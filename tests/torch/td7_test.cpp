// Several updates of TD7 against the same updates on autograd, compared by every network's weights.

#include "support/checkpoints.hpp"
#include "torch/critic_case.hpp"

namespace tandem::test {
namespace {

constexpr double td7_rate = 0.3;

/// Every network of an agent, by its place in a checkpoint.
std::map<std::string, Weights> networks_of(const Agent& agent) {
  const ScratchFolder folder;
  agent.save(folder / "agent");
  detail::TensorFile file(detail::ByteSource(folder / "agent"), detail::checkpoint_format);
  std::map<std::string, Weights> all{{"actor", agent.policy().weights()}};
  constexpr std::string_view group = "networks/";
  for (const auto& [name, entry] : file.tensors()) {
    if (!name.starts_with(group)) continue;
    const std::size_t slash = name.rfind('/');
    ArrayData data{entry.shape, std::vector<float>(element_count(entry.shape))};
    file.read(entry, std::as_writable_bytes(std::span(data.values)));
    all[name.substr(group.size(), slash - group.size())][name.substr(slash + 1)] = data;
  }
  return all;
}

class AutogradTd7 {
 public:
  explicit AutogradTd7(const std::map<std::string, Weights>& start) {
    for (const auto& [name, weights] : start) networks_.emplace(name, Leaves(weights));
  }

  const Leaves& operator[](const std::string& name) const { return networks_.at(name); }

  /// Returns the errors for the priorities.
  at::Tensor update(const CriticCase& given) {
    const at::Tensor now = doubles(given.observations);
    const at::Tensor next = doubles(given.next);
    const at::Tensor taken = doubles(given.actions);
    const at::Tensor missed = predict("", now, taken) - embed("", next).detach();
    descend((missed.square() * (column(given.discounts) > 0)).mean(), {"encoder", "dynamics"});

    const at::Tensor noise = 0.9 * doubles(random_matrix(given.rows, 2, noise_));
    const at::Tensor chosen =
        (run("target_actor", next).tanh() + noise.clamp(-0.8, 0.8)).clamp(-1, 1);
    const at::Tensor targets =
        (column(given.rewards) +
         column(given.discounts) * values("target_", "target_", next, chosen)
                                       .amin(1, true)
                                       .clamp(allowed_.first, allowed_.second))
            .detach();
    seen_ = {std::min(seen_.first, targets.min().item<double>()),
             std::max(seen_.second, targets.max().item<double>())};
    const at::Tensor errors = (values("", "fixed_", now, taken) - targets).abs();
    const at::Tensor huber = at::where(errors < 0.5, errors.square() / 2, errors / 2);
    descend((column(given.weights) * huber.sum(1, true)).mean(), {"critic0", "critic1"});

    if (++updates_ % 2 == 0)
      descend(-values("", "fixed_", now, run("actor", now).tanh()).mean(), {"actor"});
    if (updates_ % 3 == 0) move_targets();
    return errors.amax(1).clamp_min(0.5);
  }

 private:
  at::Tensor run(const std::string& name, const at::Tensor& input) const {
    return two_layers(networks_.at(name), input);
  }
  at::Tensor embed(const std::string& copy, const at::Tensor& states) const {
    const at::Tensor raw = run(copy + "encoder", states);
    return raw / raw.abs().mean(1, true);
  }
  at::Tensor predict(const std::string& copy, const at::Tensor& states,
                     const at::Tensor& actions) const {
    return run(copy + "dynamics", at::cat({embed(copy, states), actions}, 1));
  }
  at::Tensor values(const std::string& critics, const std::string& copy, const at::Tensor& states,
                    const at::Tensor& actions) const {
    const at::Tensor input =
        at::cat({states, predict(copy, states, actions), embed(copy, states), actions}, 1);
    return at::cat({run(critics + "critic0", input), run(critics + "critic1", input)}, 1);
  }

  void descend(const at::Tensor& loss, const std::vector<std::string>& names) {
    std::vector<at::Tensor> weights;
    for (const std::string& name : names) {
      for (const auto& entry : networks_.at(name)) weights.push_back(entry.second);
    }
    const auto gradients = torch::autograd::grad({loss}, weights);
    const torch::NoGradGuard no_gradient;
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i].sub_(td7_rate * gradients[i]);
  }

  void copy(const std::string& from, const std::string& to) {
    const torch::NoGradGuard no_gradient;
    for (const auto& [name, weights] : networks_.at(to)) weights.copy_(networks_.at(from).at(name));
  }
  void move_targets() {
    for (const std::string name : {"actor", "critic0", "critic1"}) copy(name, "target_" + name);
    for (const std::string name : {"encoder", "dynamics"}) {
      copy("fixed_" + name, "target_" + name);
      copy(name, "fixed_" + name);
    }
    allowed_ = seen_;
  }

  std::map<std::string, Leaves> networks_;
  Random noise_{detail::derive_seed(0, detail::SeedUse::learning)};
  int updates_ = 0;
  std::pair<double, double> seen_{1e8, -1e8};
  std::pair<double, double> allowed_;
};

}  // namespace

TEMPLATE_TEST_CASE("TD7's updates match autograd through two moves of its targets", "[torch]",
                   EVERY_BACKEND) {
  Td7<TestType> agent({Box({3}), Box({2}, -1, 1)}, {.learning_rate = td7_rate,
                                                    .network = one_hidden,
                                                    .optimizer = Sgd{},
                                                    .target_every = 3,
                                                    .loss = Huber{0.5},
                                                    .target_noise = 0.9,
                                                    .target_noise_clip = 0.8,
                                                    .embedding_size = 4});
  AutogradTd7 expected(networks_of(agent));
  const CriticCase given;
  for (int i = 0; i < 8; ++i) {
    const QReport report = driver_of<detail::ReplayDriver>(agent).update(given.batch(), 0);
    CHECK(distance(report.errors, flat(expected.update(given))) < 1e-4);
  }
  const auto got = networks_of(agent);
  CHECK(got.size() == 12);
  for (const auto& [network, weights] : got) {
    for (const auto& [name, data] : weights) {
      INFO(network << " " << name);
      CHECK(distance(data.values, flat(expected[network].at(name))) < 1e-4);
    }
  }
}

}  // namespace tandem::test
