"""Turns a Stable-Baselines3 model into a config and weights for `tandem import`.

    python from_sb3.py ppo model.zip Pendulum-v1 out [--vec-normalize statistics.pkl]
    tandem import out/config.json --weights out/weights.safetensors --output policy.safetensors

It takes MlpPolicy, and MultiInputPolicy without images. Both files are pickles: trust their source.
"""

import argparse
import json
import pickle
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3
import torch
from safetensors.torch import save_file
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor

ACTIVATIONS = {torch.nn.ReLU: "relu", torch.nn.Tanh: "tanh", torch.nn.ELU: "elu"}
Tensors = dict[str, torch.Tensor]


def acting_layers(algorithm: str, policy: Any) -> tuple[Any, list[Any], list[Any]]:
    """The feature extractor, the hidden layers, and those that together make the last."""

    def linear(sequence: Any) -> list[Any]:
        return [layer for layer in sequence if isinstance(layer, torch.nn.Linear)]

    if algorithm in ("ppo", "a2c"):
        return (
            policy.pi_features_extractor,
            linear(policy.mlp_extractor.policy_net),
            [policy.action_net],
        )
    if algorithm == "sac":
        actor = policy.actor
        return actor.features_extractor, linear(actor.latent_pi), [actor.mu, actor.log_std]
    owner = policy.q_net if algorithm == "dqn" else policy.actor
    *hidden, last = linear(owner.q_net if algorithm == "dqn" else owner.mu)
    return owner.features_extractor, hidden, [last]


def normalizer(statistics: Any) -> Tensors:
    if statistics.clip_obs != 10:
        raise SystemExit(
            "Tandem clips normalised observations at 10, and this VecNormalize does not"
        )
    moments = statistics.obs_rms
    if isinstance(moments, dict):
        fields = statistics.observation_space.spaces
        real = [name for name, field in fields.items() if isinstance(field, gymnasium.spaces.Box)]
        if set(real) != set(moments):
            raise SystemExit(
                "Tandem normalises every Box of an observation, and this VecNormalize does not"
            )
        parts = [moments[name] for name in real]
    else:
        parts = [moments]
    mean = np.concatenate([part.mean.ravel() for part in parts])
    variance = np.concatenate([part.var.ravel() for part in parts])
    return {
        "normalizer.mean": torch.tensor(mean),
        "normalizer.scale": torch.tensor((variance + statistics.epsilon) ** -0.5),
    }


def convert(algorithm: str, model: Any, statistics: Any) -> tuple[dict[str, Any], Tensors]:
    extractor, hidden, last = acting_layers(algorithm, model.policy)
    if (
        type(extractor) not in (FlattenExtractor, CombinedExtractor)
        or list(extractor.parameters())
        or model.use_sde
    ):
        raise SystemExit(
            "only policies that flatten their observation, and do not use gSDE, come over"
        )
    fields = getattr(model.observation_space, "spaces", {"": model.observation_space}).values()
    if any(field.dtype == np.uint8 and len(field.shape) > 1 for field in fields):
        raise SystemExit("a policy that observes images does not come over")
    if model.policy.activation_fn not in ACTIVATIONS:
        raise SystemExit(f"Tandem has no activation like {model.policy.activation_fn.__name__}")

    weights = {
        f"hidden.{i}.{name}": value
        for i, layer in enumerate(hidden)
        for name, value in layer.state_dict().items()
    }
    for name in ("weight", "bias"):
        weights[f"output.{name}"] = torch.cat([layer.state_dict()[name] for layer in last])
    config: dict[str, Any] = {
        "algorithm": "ppo" if algorithm == "a2c" else algorithm,
        "gamma": model.gamma,
        "network": {
            "hidden": [layer.out_features for layer in hidden],
            "activation": ACTIVATIONS[model.policy.activation_fn],
        },
    }
    if config["algorithm"] == "ppo" and isinstance(model.action_space, gymnasium.spaces.Box):
        config["distribution"] = "gaussian"
    if statistics is not None and statistics.norm_obs:
        if config["algorithm"] != "ppo":
            raise SystemExit(f"Tandem's {algorithm} does not normalise observations")
        config["normalize_observations"] = True
        weights |= normalizer(statistics)
    return config, weights


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("algorithm", choices=["ppo", "a2c", "dqn", "ddpg", "td3", "sac"])
    parser.add_argument("model", type=Path)
    parser.add_argument("env", help="the Gymnasium id")
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--vec-normalize", type=Path)
    arguments = parser.parse_args()

    model = getattr(stable_baselines3, arguments.algorithm.upper()).load(
        arguments.model, device="cpu"
    )
    statistics = (
        pickle.loads(arguments.vec_normalize.read_bytes()) if arguments.vec_normalize else None
    )
    config, weights = convert(arguments.algorithm, model, statistics)
    arguments.out.mkdir(parents=True)
    (arguments.out / "config.json").write_text(
        json.dumps({"env": f"gym:{arguments.env}", **config}, indent=2) + "\n"
    )
    save_file(weights, arguments.out / "weights.safetensors")


if __name__ == "__main__":
    main()
