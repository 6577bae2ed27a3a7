"""bridge.py BENCHMARK_BRIDGES: eight copies through the adapter, against bare loops over the same.

They take turns in short bursts, and each figure is the median of the bursts' ratios.
"""

import os
import random
import statistics
import subprocess
import sys
import time
from typing import Any

import gymnasium

COPIES = 8


def bare_speed(copies: list[Any], steps: int, seeded: bool) -> float:
    """Its actions are drawn beforehand. Tandem seeds every reset, which most loops do not."""
    actions = [copies[0].action_space.sample() for _ in range(steps)]
    if isinstance(copies[0].action_space, gymnasium.spaces.Discrete):
        actions = [int(action) for action in actions]
    start = time.perf_counter()
    for copy, action in zip(copies * (steps // COPIES), actions):
        _, _, terminated, truncated, _ = copy.step(action)
        if terminated or truncated:
            copy.reset(seed=random.getrandbits(31) if seeded else None)
    return steps / (time.perf_counter() - start)


def share_of_bare_loop(name: str, steps: int) -> float:
    copies = [gymnasium.make(name, disable_env_checker=True) for _ in range(COPIES)]
    for seed, copy in enumerate(copies):
        copy.reset(seed=seed)
    rounds = []
    with subprocess.Popen(
        [sys.argv[1], name], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as bridge:
        assert bridge.stdin and bridge.stdout
        for _ in range(41):
            same = bare_speed(copies, steps, seeded=True)
            print(steps, file=bridge.stdin, flush=True)
            speed = float(bridge.stdout.readline())
            rounds.append((speed, speed / same, speed / bare_speed(copies, steps, seeded=False)))
    speed, of_same, of_unseeded = (statistics.median(column) for column in zip(*rounds))
    print(f"{name}: {speed:.0f} steps/s, {of_same:.0%} of the same calls in a bare loop", end="")
    print(f" and {of_unseeded:.0%} of one whose resets take no seed")
    return float(of_same)


def main() -> int:
    os.environ["TANDEM_PYTHON"] = sys.executable
    tasks = (("CartPole-v1", 3200), ("Pendulum-v1", 1600), ("Hopper-v5", 200))
    return 0 if min(share_of_bare_loop(name, steps) for name, steps in tasks) >= 0.7 else 1


if __name__ == "__main__":
    sys.exit(main())
