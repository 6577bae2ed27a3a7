"""Games with PettingZoo's two interfaces, as its api_test and parallel_api_test describe them."""

import numpy as np
from gymnasium import spaces

SEEN = spaces.Box(0, 9, (1,))


class Nim:
    """Take 1 to 3 of 7 stones. The last stone wins, so the first player can always win."""

    def __init__(self, masks="observation", fault=None):
        self.possible_agents = ["first", "second"]
        self.masks, self.fault = masks, fault

    def observation_space(self, agent):
        if self.masks == "info":
            return spaces.Discrete(8)
        return spaces.Dict(observation=spaces.Discrete(8), action_mask=spaces.MultiBinary(3))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def _mask(self):
        return np.int8(np.arange(1, 4) <= self.stones)

    def observe(self, agent):
        seen = [1, 2] if self.fault == "shape" and agent == "second" else self.stones
        return seen if self.masks == "info" else {"observation": seen, "action_mask": self._mask()}

    def reset(self, seed=None):
        self.stones, self.agents, self.agent_selection = 7, self.possible_agents[:], "first"
        self.rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._inform()

    def _inform(self):
        info = {"action_mask": self._mask()} if self.masks == "info" else {}
        self.infos = dict.fromkeys(self.agents, info)

    def step(self, action):
        mover = self.agent_selection
        self.agent_selection = other = "second" if mover == "first" else "first"
        assert (action is None) == self.terminations[mover]
        if action is None:
            self.agents.remove(mover)
            self.rewards = dict.fromkeys(self.agents, 0)
            return
        assert action < self.stones, "an illegal move"
        self.stones -= action + 1
        self._inform()
        if self.stones == 0:
            self.rewards = {mover: 1, "third" if self.fault == "stranger" else other: -1}
            self.terminations = dict.fromkeys(self.agents, True)

    def close(self):
        pass


class Relay:
    """The runner falls after one step, the walker is cut off after three, and the late one joins
    for the last two. Each is paid 1 a step."""

    def __init__(self):
        self.possible_agents = ["runner", "walker", "late"]
        self.state_space = spaces.Box(0, 9, (2,))

    def observation_space(self, agent):
        return spaces.Box(0, 9, (2,)) if agent == "late" else SEEN

    def action_space(self, agent):
        return spaces.Box(-1, 1, (2,)) if agent == "walker" else spaces.Discrete(2)

    def state(self):
        return np.float32([self.time, 0])

    def _seen(self, agents):
        return {x: np.full(self.observation_space(x).shape, self.time, np.float32) for x in agents}

    def reset(self, seed=None):
        self.time, self.agents = 0, ["runner", "walker"]
        return self._seen(self.agents), {"common": {}}

    def step(self, actions):
        assert sorted(actions) == sorted(self.agents)
        assert all(self.action_space(agent).contains(x) for agent, x in actions.items())
        self.time += 1
        agents = [*self.agents, *(["late"] if self.time == 2 else [])]
        terminated = {x: x == "runner" or self.time == 4 for x in agents}
        truncated = {x: x == "walker" and self.time == 3 for x in agents}
        self.agents = [x for x in agents if not terminated[x] and not truncated[x]]
        return self._seen(agents), dict.fromkeys(actions, 1), terminated, truncated, {}

    def close(self):
        pass


env, parallel_env = Nim, Relay
