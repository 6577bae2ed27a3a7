import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

pytestmark = pytest.mark.long
ROOT = Path(__file__).resolve().parents[2]


def test_the_manuals_module_takes_a_policy_and_gives_it_back(tandem):
    import torch

    tandem(
        "train",
        "ppo-cartpole",
        "--set",
        "normalize_observations=false",
        "--steps",
        5000,
        "--out",
        "run",
    )
    scope = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/pytorch.md").read_text(), re.S)[1], scope)
    seen = torch.randn(200, 4, generator=torch.Generator().manual_seed(1))
    chosen = scope["network"](seen).argmax(1).tolist()
    assert chosen == tandem.act("run", seen.tolist()) and len(set(chosen)) == 2
    tandem(
        "import",
        "run/config.json",
        "--weights",
        "weights.safetensors",
        "--output",
        "back.safetensors",
    )
    assert Path("back.safetensors").read_bytes() == Path("run/policy.safetensors").read_bytes()

    scope["save_file"](scope["network"].half().state_dict(), "half.safetensors")
    refusal = tandem(
        "import", "run/config.json", "--weights", "half.safetensors", "--output", "x", status=2
    )
    assert "F16, which Tandem does not read; save it as float32" in refusal.stderr


@pytest.mark.parametrize(
    "algorithm, name, normalized",
    [
        ("ppo", "CartPole-v1", False),
        ("ppo", "Hopper-v5", True),
        ("a2c", "FrozenLake-v1", False),
        ("dqn", "Acrobot-v1", False),
        ("ddpg", "Pendulum-v1", False),
        ("td3", "Pendulum-v1", False),
        ("sac", "Reacher-v5", False),
        ("ppo", "tasks:Sensors-v0", True),
    ],
)
def test_a_stable_baselines3_policy_gives_the_same_actions(tandem, algorithm, name, normalized):
    import stable_baselines3 as sb3
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    plain = gymnasium.make(name)
    named = isinstance(plain.observation_space, gymnasium.spaces.Dict)
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make(name)]), norm_obs=normalized)
    model = getattr(sb3, algorithm.upper())(
        "MultiInputPolicy" if named else "MlpPolicy", env, seed=1
    )
    model.learn(600).save("model.zip")
    env.save("statistics.pkl")
    script = ROOT / "examples/python/from_sb3.py"
    subprocess.run(
        [
            sys.executable,
            script,
            algorithm,
            "model.zip",
            name,
            "out",
            "--vec-normalize",
            "statistics.pkl",
        ],
        check=True,
    )
    tandem(
        "import",
        "out/config.json",
        "--weights",
        "out/weights.safetensors",
        "--output",
        "p.safetensors",
    )

    seen = [plain.reset(seed=1)[0]]
    plain.action_space.seed(1)
    while len(seen) < 300:
        observation, _, terminated, truncated, _ = plain.step(plain.action_space.sample())
        seen.append(plain.reset()[0] if terminated or truncated else observation)
    theirs = np.array([model.predict(env.normalize_obs(x), deterministic=True)[0] for x in seen])
    lines = [
        {key: part.tolist() for key, part in x.items()} if named else np.array(x).tolist()
        for x in seen
    ]
    gap = np.abs(tandem.act("p.safetensors", lines) - theirs).max()
    print(f"\n{algorithm} on {name}: {gap:.1e}")
    assert gap <= 1e-5 and len(np.unique(theirs)) > 1
    tandem(
        "train",
        "out/config.json",
        "--from",
        "p.safetensors",
        "--steps",
        50,
        "--set",
        "evaluation=null",
    )


def test_seeds_are_summarised_as_scipy_does(tandem):
    from scipy import stats

    summary = tandem.train(
        "--seeds", 10, algorithm="ppo", env="Pendulum-v1", steps=2100, evaluation={"every": 0}
    )
    scores = [run["mean_return"] for run in summary["seeds"]]
    assert summary["iqm"] == pytest.approx(stats.trim_mean(scores, 0.25))
    interval = stats.bootstrap(
        [scores], lambda x: stats.trim_mean(x, 0.25), method="percentile", rng=1
    ).confidence_interval
    assert summary["iqm_interval"] == pytest.approx(
        interval, abs=0.05 * (interval.high - interval.low)
    )
