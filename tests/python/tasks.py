"""Gymnasium environments for the tests, as gym:tasks:NAME."""

import json
import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces

SPACES = {
    "mixed": (
        spaces.Dict(
            gear=spaces.MultiDiscrete([3, 2], start=[-1, 5]),
            lamps=spaces.MultiBinary([2, 2]),
            level=spaces.Discrete(3, start=-1),
            pair=spaces.Tuple(
                (spaces.Box(-np.inf, np.inf, (2, 3), np.float64), spaces.Discrete(4))
            ),
        ),
        spaces.Tuple(
            (
                spaces.Discrete(3, start=7),
                spaces.Dict(
                    aim=spaces.Box(np.float32([0, -0.25]), np.float32([5, 0.75])),
                    count=spaces.Box(-3, 3, (1,), np.int32),
                    fire=spaces.MultiBinary(2),
                    move=spaces.MultiDiscrete([[3, 2], [2, 4]], start=[[1, 0], [0, -2]]),
                ),
            )
        ),
    ),
    "picture": (spaces.Box(0, 255, (12, 10, 3), np.uint8), spaces.Discrete(4)),
    "camera": (spaces.Box(0, 255, (12, 10, 3), np.uint8), spaces.Box(-1, 1, (2,))),
    "plain": (spaces.Box(-1, 1, (3,)), spaces.Discrete(2)),
    "sensors": (
        spaces.Dict(near=spaces.Box(0, 9, (2,)), far=spaces.Box(990, 999, (3,))),
        spaces.MultiDiscrete([3, 2]),
    ),
    "text": (spaces.Text(4), spaces.Discrete(2)),
    "clash": (
        spaces.Dict(state=spaces.Box(-1, 1, (2,)), speed=spaces.Box(-1, 1, (1,))),
        spaces.Dict(speed=spaces.Box(-2, 2, (1,))),
    ),
}


class Sampled(gymnasium.Env):
    """Observes at random, insists on valid actions, and can misbehave at its fifth step."""

    def __init__(self, kind="plain", fault=None, diary=None, note=None):
        self.observation_space, self.action_space = SPACES[kind]
        if note is not None:
            print(f"note = {note!r};")
        self.fault, self.diary, self.steps = fault, diary, 0

    def observe(self):
        self.seen = self.observation_space.sample()
        return self.seen

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        if self.diary:
            with open(self.diary, "a") as file:
                print(json.dumps([self.seen, action], default=lambda x: x.tolist()), file=file)
        self.steps += 1
        fault = self.fault if self.steps == 5 else None
        if fault == "print":
            print("from Python")
            os.write(1, b"\0TDM from C\n")
        if fault == "raise":
            raise RuntimeError("the gearbox broke")
        if fault == "exit":
            os._exit(3)
        if fault == "hang":
            time.sleep(600)
        seen = {"shape": np.zeros(4), "nan": np.full(3, np.nan)}.get(fault, self.observe())
        return seen, 1 if self.steps % 2 else np.float32(1), np.False_, False, {}


class Dials(gymnasium.Env):
    """One task, whose fields are listed in either order."""

    def __init__(self, order=1):
        seen = [("速度", spaces.Box(-1, 1, (2,))), ("高度", spaces.Discrete(3))]
        taken = [("push", spaces.Box(-1, 1, (1,))), ("pick", spaces.MultiDiscrete([3, 3]))]
        self.observation_space = spaces.Dict(seen[::order])
        self.action_space = spaces.Dict(taken[::order])

    def observe(self):
        return {"速度": self.np_random.uniform(-1, 1, 2), "高度": self.np_random.integers(3)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observe(), action["push"][0] + action["pick"][1], False, False, {}


class Tabled(Sampled):
    """Has the observation of an entry of tests/export/networks.json."""

    def __init__(self, fields):
        super().__init__()
        named = {field.get("name"): self.space_of(field) for field in fields}
        self.observation_space = named[None] if None in named else spaces.Dict(named)
        self.action_space = spaces.Box(-1, 1, (5,))

    @staticmethod
    def space_of(field):
        shape = tuple(field["shape"])
        if field["kind"] == "integer":
            return spaces.MultiDiscrete(np.full(shape, field["high"][0] + 1))
        if field["kind"] == "boolean":
            return spaces.MultiBinary(shape)
        if field["kind"] == "byte":
            return spaces.Box(0, 255, shape, np.uint8)
        return spaces.Box(-np.inf, np.inf, shape)


gymnasium.register("Tabled-v0", Tabled, max_episode_steps=10)
gymnasium.register("Dials-v0", Dials, max_episode_steps=10)
gymnasium.register("Sampled-v0", Sampled, max_episode_steps=10)
gymnasium.register("Sensors-v0", Sampled, max_episode_steps=10, kwargs={"kind": "sensors"})
