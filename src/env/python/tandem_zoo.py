"""Serves copies of the PettingZoo game whose module or id is the program's argument.

A step's request has, for each copy, its `mode` and then the actions of those who move. A reply has,
for each copy that was stepped: whether the game is over; each player's status and reward; the
observation and the mask of each who is asked or truncated; and the state, if it is wanted.
"""

from __future__ import annotations

import fnmatch
import functools
import importlib
import json
import struct
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import tandem_pipe
from tandem_gym import frame_of, imported, observation_reader, wrapped
from tandem_masks import Masks, choice_count, key_in
from tandem_pipe import UnsuitableError
from tandem_spaces import FLOAT, Array, Reading, codec, decoder

ASKED, LEAVES, TRUNCATED = 1, 2, 4
IDLE, PLAYING, PLAYING_WITH_STATE = 0, 1, 2
Made = TypeVar("Made")


@dataclass
class Report:
    """What a reset or a step said, by agent."""

    status: dict[Any, int] = field(default_factory=dict)
    rewards: dict[Any, float] = field(default_factory=dict)
    # An observation and an info for each who is asked or truncated.
    seen: dict[Any, tuple[Any, Any]] = field(default_factory=dict)

    def add_rewards(self, rewards: Mapping[Any, Any]) -> None:
        for agent, reward in rewards.items():
            self.rewards[agent] = self.rewards.get(agent, 0) + float(np.asarray(reward).item())


class TurnBased:
    """The AEC interface. An agent that is done takes a last, empty step, which is played here."""

    def __init__(self, game: Any) -> None:
        self.game = game

    def reset(self, seed: int | None) -> Report:
        self.game.reset(seed=seed)
        return self._go_on(Report())

    def step(self, actions: dict[Any, Any]) -> Report:
        self.game.step(*actions.values())
        report = Report()
        report.add_rewards(self.game.rewards)
        return self._go_on(report)

    def _go_on(self, report: Report) -> Report:
        game = self.game
        while game.agents:
            agent = game.agent_selection
            if agent in report.status:
                raise UnsuitableError(f"its agent '{agent}' is still there after its step(None)")
            terminated, truncated = game.terminations[agent], game.truncations[agent]
            report.status[agent] = LEAVES if terminated else TRUNCATED if truncated else ASKED
            if not terminated:
                report.seen[agent] = game.observe(agent), game.infos[agent]
            if not terminated and not truncated:
                break
            game.step(None)
            report.add_rewards(game.rewards)
        return report


class Simultaneous:
    """The parallel interface."""

    def __init__(self, game: Any) -> None:
        self.game = game

    def reset(self, seed: int | None) -> Report:
        seen, infos = self.game.reset(seed=seed)
        return self._report(seen, {}, {}, infos)

    def step(self, actions: dict[Any, Any]) -> Report:
        seen, rewards, terminated, truncated, infos = self.game.step(actions)
        report = self._report(seen, terminated, truncated, infos)
        report.add_rewards(rewards)
        return report

    def _report(self, seen: Any, terminated: Any, truncated: Any, infos: Any) -> Report:
        status = dict.fromkeys(self.game.agents, ASKED)
        status.update({agent: TRUNCATED for agent, flag in truncated.items() if flag})
        status.update({agent: LEAVES for agent, flag in terminated.items() if flag})
        if missing := [x for x, own in status.items() if own == ASKED and x not in seen]:
            raise UnsuitableError(f"it gave no observation for its agent '{missing[0]}'")
        # One that is truncated without an observation has no value to go by.
        status.update({agent: LEAVES for agent in status if agent not in seen})
        watching = [agent for agent, own in status.items() if own != LEAVES]
        return Report(status, {}, {x: (seen[x], infos.get(x, {})) for x in watching})


def makers(name: str) -> dict[str, Callable[..., Any]]:
    """By interface, the quicker first."""
    if "/" in name:
        make = imported("env", "pettingzoo:make")
        kinds = [
            x for x in ("parallel", "aec") if name in imported("env", f"pettingzoo:{x}_registry")
        ]
        return {kind: functools.partial(make, kind, name) for kind in kinds or ["aec"]}
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        raise UnsuitableError(f"{sys.executable} cannot import {name}: {error}") from error
    functions = {"parallel": "parallel_env", "aec": "env"}
    return {kind: getattr(module, x) for kind, x in functions.items() if hasattr(module, x)}


def make_copy(wanted: dict[str, Any]) -> TurnBased | Simultaneous:
    options, offered = wanted["gymnasium"], makers(sys.argv[1])
    api = options.get("api", next(iter(offered), "aec"))
    if api not in offered:
        function = "parallel_env" if api == "parallel" else "env"
        raise UnsuitableError(f"it has no function {function}(), for the interface '{api}'")
    drawing = {"render_mode": "rgb_array"} if wanted["drawing"] else {}
    game = wrapped(offered[api](**{**wanted["kwargs"], **drawing}), options)
    return Simultaneous(game) if api == "parallel" else TurnBased(game)


def teams_of(names: list[str], teams: Mapping[str, list[str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for team, patterns in teams.items():
        for pattern in patterns:
            members = [name for name in names if fnmatch.fnmatchcase(name, pattern)]
            if not members:
                raise UnsuitableError(
                    f"env.teams names '{pattern}', but its agents are: {', '.join(names)}"
                )
            for name in members:
                if found.setdefault(name, team) != team:
                    raise UnsuitableError(f"env.teams puts '{name}' in two teams")
    return found


def naming(agent: Any, work: Callable[..., Made], *arguments: Any) -> Made:
    try:
        return work(*arguments)
    except UnsuitableError as error:
        raise UnsuitableError(f"player '{agent}': {error}") from error


class Player:
    """Reads and writes one agent's values."""

    def __init__(self, game: Any, agent: Any, wanted: dict[str, Any], masks_in_info: bool) -> None:
        space, options = game.observation_space(agent), wanted["gymnasium"]
        self.action = codec(game.action_space(agent), "action")
        place = options.get("mask", "auto")
        if place == "method":
            raise UnsuitableError("PettingZoo keeps a mask in the observation or in the info")
        if place == "auto":
            place = "observation" if key_in(space) else "info" if masks_in_info else "none"
        self.unaware = place == "none" and options.get("mask") != "none"
        masked = place != "none" and choice_count(self.action) > 0
        self.masks = Masks(place, self.action) if masked else None
        self.observation, self.encode = observation_reader(space, self.masks, wanted)
        self.decode = decoder(self.action, 1)

    def describe(self) -> dict[str, Any]:
        return {
            "observation": self.observation.describe(),
            "action": self.action.describe(),
            "masked": self.masks is not None,
        }

    def write(self, seen: Any, info: Any, ended: bool) -> bytes:
        if self.unaware and key_in(info):
            raise UnsuitableError(
                'its info has a mask, but none did at the start; set env.mask to "info"'
            )
        # In the info, a mask is only there for an agent that needs one.
        optional = ended or (
            self.masks is not None and self.masks.place == "info" and not key_in(info)
        )
        mask = self.masks.encode([None], [seen], [info], [optional]) if self.masks else b""
        return self.encode((seen,)) + mask


class Games:
    """Each public method takes a request's payload, and returns the reply's."""

    def __init__(self) -> None:
        self.copies: list[TurnBased | Simultaneous] = []
        self.movers: dict[int, list[Any]] = {}
        self.state: Array | None = None

    def start(self, request: bytes) -> bytes:
        wanted = json.loads(request)
        self.options = wanted["gymnasium"]
        if "setup" in self.options:
            imported("env.setup", self.options["setup"])()
        self.copies = [make_copy(wanted) for _ in range(wanted["copies"])]
        game = self.copies[0].game
        infos = [info for _, info in self.copies[0].reset(0).seen.values()]
        if not hasattr(game, "possible_agents"):
            raise UnsuitableError("it has no possible_agents, so its players are not known")
        masks_in_info = any(map(key_in, infos))
        self.players = {
            agent: naming(agent, Player, game, agent, wanted, masks_in_info)
            for agent in game.possible_agents
        }
        teams = teams_of(list(map(str, self.players)), self.options.get("teams", {}))
        about: dict[str, Any] = {
            "players": [
                {"name": str(x), "team": teams.get(str(x), ""), "spaces": player.describe()}
                for x, player in self.players.items()
            ]
        }
        if getattr(space := getattr(game, "state_space", None), "shape", None):
            self.state = Array(space, "state", Reading(wanted.get("channels", "first")))
            about["state"] = self.state.describe()
        return json.dumps(about).encode()

    def reset(self, request: bytes) -> bytes:
        index, seed, mode = struct.unpack("<QQQ", request)
        reseeds = self.options.get("reseed", True) or index not in self.movers
        return self._write(index, self.copies[index].reset(seed % 2**31 if reseeds else None), mode)

    def step(self, request: bytes) -> bytes:
        replies, at = [], 0
        for index, copy in enumerate(self.copies):
            (mode,), at = struct.unpack_from("<f", request, at), at + FLOAT.itemsize
            if mode == IDLE:
                continue
            actions = {}
            for agent in self.movers[index]:
                end = at + self.players[agent].action.size * FLOAT.itemsize
                (actions[agent],), at = self.players[agent].decode(request[at:end]), end
            replies.append(self._write(index, copy.step(actions), mode))
        return b"".join(replies)

    def draw(self, request: bytes) -> bytes:
        return frame_of(self.copies[struct.unpack("<Q", request)[0]].game)

    def _write(self, index: int, report: Report, mode: float) -> bytes:
        if unknown := [x for x in (*report.status, *report.rewards) if x not in self.players]:
            raise UnsuitableError(f"its agent '{unknown[0]}' is not among its possible_agents")
        self.movers[index] = [x for x in self.players if report.status.get(x) == ASKED]
        numbers = [0.0 if self.movers[index] else 1.0]
        parts = []
        for agent, player in self.players.items():
            status = report.status.get(agent, 0)
            numbers += [status, report.rewards.get(agent, 0)]
            if agent in report.seen:
                parts.append(naming(agent, player.write, *report.seen[agent], status == TRUNCATED))
        if parts and mode == PLAYING_WITH_STATE and self.state:
            parts.append(self.state.rows([self.copies[index].game.state()]).tobytes())
        return bytes(np.array(numbers, FLOAT).tobytes()) + b"".join(parts)


def main() -> None:
    games = Games()
    tandem_pipe.serve(
        {
            tandem_pipe.START: games.start,
            tandem_pipe.RESET: games.reset,
            tandem_pipe.STEP: games.step,
            tandem_pipe.DRAW: games.draw,
        }
    )
    for copy in games.copies:
        copy.game.close()
