"""Gymnasium environments with the habits of real ones, as gym:simulators:NAME."""

import fcntl
import json
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Vault(gymnasium.Env):
    """Two of six locks fit, and the one with the higher dial pays more. Best 6.7, chance 5."""

    action_space = spaces.Discrete(6)

    def __init__(self, place="info"):
        self.place, dials = place, spaces.Box(0, 1, (6,))
        both = spaces.Dict(action_mask=spaces.MultiBinary(6), observation=dials)
        self.observation_space = both if place == "observation" else dials
        if place == "method":
            self.action_masks = lambda: self.fits.tolist()

    def shuffle(self):
        self.fits = self.np_random.permutation([True] * 2 + [False] * 4)
        self.dials = self.np_random.random(6, np.float32)
        if self.place == "observation":
            return {"action_mask": self.fits, "observation": self.dials}, {}
        return self.dials, {"action_mask": self.fits} if self.place == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.shuffle()

    def step(self, action):
        assert self.fits[action], "that lock does not fit"
        reward = self.dials[action]
        seen, info = self.shuffle()
        return seen, reward, False, False, info


class Window(gymnasium.Env):
    """Says whether the left or the right of a picture with its channels last is bright. Best 10."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(7, 7, 3), dtype="uint8"):
        self.observation_space = spaces.Box(0, 255 if dtype == "uint8" else 1, tuple(shape), dtype)

    def look(self):
        space, self.side = self.observation_space, self.np_random.integers(2)
        shares = self.np_random.uniform(0, 0.3, space.shape)
        np.array_split(shares, 2, axis=1)[self.side][..., 0] = 1
        return (shares * space.high).astype(space.dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def step(self, action):
        reward = float(action == self.side)
        return self.look(), reward, False, False, {}


class Kite(gymnasium.Env):
    """Reports its wind, has a field of text, and draws noise with that many colours."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space = spaces.Dict(height=spaces.Box(-9, 9, (1,)), mission=spaces.Text(9))
    action_space = spaces.Discrete(2)

    def __init__(self, wind=0.0, colours=3, lock=None, slow=0, render_mode=None):
        self.wind, self.colours, self.slow, self.render_mode = wind, colours, slow, render_mode
        if lock == "process":
            assert not hasattr(Kite, "taken"), "one kite a process"
            Kite.taken = True
        if lock == "machine":
            self.lock = open("lock", "w")  # noqa: SIM115
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        time.sleep(0 if seed is None else self.slow)
        self.time = 0
        return {"height": [0], "mission": "fly"}, {}

    def step(self, action):
        self.time += 1
        info = {"wind": np.float32(self.wind), "note": "high"}
        if self.time == 10:
            info["is_success"] = self.wind < 2.5
        return {"height": [action], "mission": "fly"}, 1, False, False, info

    def render(self):
        return kite_frame(self.time, self.colours)


def kite_frame(step, colours):
    palette = np.random.default_rng(0).integers(256, size=(colours, 3), dtype=np.uint8)
    frame = palette[np.random.default_rng(step // 2).integers(colours, size=(90, 130))]
    frame[: 5 * step] = palette[0]
    return frame


class Diary(gymnasium.Wrapper):
    """Writes each observation with the action that followed it."""

    def reset(self, **arguments):
        self.seen, info = self.env.reset(**arguments)
        return self.seen, info

    def step(self, action):
        with open("diary", "a") as file:
            print(json.dumps([self.seen.tolist(), int(action)]), file=file)
        self.seen, *rest = self.env.step(action)
        return self.seen, *rest


def register_late():
    gymnasium.register("Late-v0", Kite, max_episode_steps=10)


for task in (Vault, Window, Kite):
    gymnasium.register(f"{task.__name__}-v0", task, max_episode_steps=10)
