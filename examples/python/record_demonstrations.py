"""record_demonstrations.py TASK EPISODES FILE: writes a scripted controller's episodes for Tandem.

It needs only Gymnasium. The controllers are imperfect on purpose, so that learning can beat them.
"""

import json
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium


def acrobot(seen: Sequence[float]) -> int:
    """Pushes the elbow against the shoulder's swing, but only while that is fast."""
    return 1 if abs(seen[4]) < 1.2 and seen[0] < 0.9 else 0 if seen[4] > 0 else 2


def pendulum(seen: Sequence[float]) -> list[float]:
    """Pumps in energy at part of its strength, and balances near the top."""
    angle, speed = math.atan2(seen[1], seen[0]), seen[2]
    if seen[0] > 0.85:
        return [max(-2.0, min(2.0, -10 * angle - 2 * speed))]
    shortfall = 15 * (1 - seen[0]) - speed**2 / 2
    return [max(-1.2, min(1.2, 0.5 * speed * shortfall))]


def mountain_car(seen: Sequence[float]) -> list[float]:
    """Drives the way that it is rolling."""
    return [0.8 if seen[1] >= 0 else -0.8]


CONTROLLERS: dict[str, Callable[[Sequence[float]], Any]] = {
    "Acrobot-v1": acrobot,
    "Pendulum-v1": pendulum,
    "MountainCarContinuous-v0": mountain_car,
}


def main() -> None:
    task, episodes = sys.argv[1], int(sys.argv[2])
    env, total = gymnasium.make(task), 0.0
    with open(sys.argv[3], "x") as file:
        for episode in range(episodes):
            seen, over = env.reset(seed=episode)[0].tolist(), False
            while not over:
                step = {"observation": seen, "action": CONTROLLERS[task](seen)}
                observation, reward, terminated, truncated, _ = env.step(step["action"])
                seen, over = observation.tolist(), terminated or truncated
                step.update(reward=float(reward), terminated=terminated, truncated=truncated)
                if over:
                    step["next_observation"] = seen
                print(json.dumps(step), file=file)
                total += float(reward)
    print(total / episodes)


if __name__ == "__main__":
    main()
