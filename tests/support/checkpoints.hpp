#pragma once

#include <map>

#include "agent/checkpoint.hpp"
#include "support/algorithms.hpp"

namespace tandem::test {

using Tensors = std::map<std::string, std::vector<std::byte>>;

inline Tensors tensors_of(const std::filesystem::path& path) {
  detail::TensorFile file(detail::ByteSource(path), detail::checkpoint_format);
  Tensors all;
  for (const auto& [name, entry] : file.tensors())
    file.read(entry, all[name] = std::vector<std::byte>(entry.size));
  return all;
}

inline Tensors tensors_of(const Agent& agent) {
  const ScratchFolder folder;
  agent.save(folder / "agent");
  return tensors_of(folder / "agent");
}

/// The names of those that differ.
inline std::string differences(Tensors one, Tensors other) {
  std::string names;
  for (const auto& [name, bytes] : other) one[name];
  for (const auto& [name, bytes] : one) names += bytes == other[name] ? "" : name + " ";
  return names;
}

/// Each algorithm, and between them every option that holds state.
template <class B>
std::vector<Config> stateful_configs(const std::vector<std::string>& more = {}) {
  const std::map<std::string, std::vector<std::string>> own{
      {"dqn",
       {"env=CartPole-v1", "replay.prioritized={}", "n_step=3", "history_len=2", "target_every=7",
        "update_every=4", "updates_per_round=3",
        R"(epsilon={"type": "linear", "from": 1, "to": 0.1, "steps": 150})", "replay.capacity=90"}},
      {"ddpg",
       {"env=Pendulum-v1", "noise.type=ornstein_uhlenbeck", "optimizer=rmsprop",
        "optimizer.momentum=0.5", "replay.capacity=90"}},
      {"td3", {"env=Pendulum-v1", "target_every=3", "normalize_observations=true", "quantiles=3"}},
      {"sac",
       {"env=Pendulum-v1", "network.layer_norm=true", "normalize_observations=true",
        "normalize_rewards=true", "noise_steps=16"}},
      {"td7", {"env=Pendulum-v1", "normalize_rewards=true"}},
      {"es", {"env=CartPole-v1", "normalize_observations=true", "population=4"}},
      {"ppo",
       {"env=Dispatch-v0", "normalize_observations=true", "normalize_rewards=true",
        "adaptive_kl=0.001"}},
      {"pqn", {"env=CartPole-v1", "normalize_observations=true", "normalize_rewards=true"}},
      {"impala", {"env=CartPole-v1", "policy_lag=2", "normalize_observations=true"}}};
  std::vector<Config> configs;
  const auto add = [&](const SmallAlgorithm& algorithm, std::vector<std::string> settings) {
    settings.insert(
        settings.begin(),
        {backend_setting<B>(), "steps=240", "seed=3",
         R"(evaluation={"every": 60, "episodes": 1, "final_episodes": 0, "episode_limit": 30})"});
    settings.insert(settings.end(), more.begin(), more.end());
    configs.push_back(algorithm.config(settings));
  };
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    add(algorithm, own.at(algorithm.name));
    if (algorithm.name == "ppo" || algorithm.name == "impala")
      add(algorithm, {"env=Recall-v0", R"(network.recurrent={"type": "lstm", "size": 3})"});
    if (algorithm.name == "dqn")
      add(algorithm,
          {"env=Catch-v0", "update_every=8",
           R"(network.embedder={"layers": [{"size": 2, "kernel": 12, "stride": 12}], "batch_norm": true, "dropout": 0.3})"});
  }
  return configs;
}

/// Trains a new agent with the config's options, after `change` has been at them.
template <class Change>
TrainResult train_saving(const Config& config, const std::filesystem::path& path,
                         const Change& change) {
  Agent agent = config.make_agent();
  TrainOptions options = config.train_options();
  options.checkpoint.path = path;
  change(options);
  return train(agent, config.environment_factory(), options);
}

}  // namespace tandem::test
