"""Serves copies of one Gymnasium environment over Tandem's pipe protocol.

It is built into the library, and run as: python -c SOURCE ID
"""

from __future__ import annotations

import sys

# The working folder may hold the user's environments, but must not hide the modules below.
sys.path[:] = [*filter(None, sys.path), ""]

import json
import math
import os
import select
import struct
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

START, RESET, STEP = 1, 2, 3
MARK = b"\0TDM"
HEAD = struct.Struct("<II")

# From here on, whatever the environment prints or reads cannot touch the messages.
REQUESTS, REPLIES = os.dup(0), os.dup(1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.stdout = sys.stderr


def reply(payload: bytes, status: int = 0) -> None:
    unsent = b"".join((MARK, HEAD.pack(status, len(payload)), payload, MARK))
    while unsent:
        unsent = unsent[os.write(REPLIES, unsent) :]


try:
    import gymnasium
    import numpy as np
    from gymnasium import spaces
except ImportError as missing:
    advice = "install Gymnasium there, or set TANDEM_PYTHON to a Python that has it"
    reply(f"{sys.executable}: {missing}; {advice}".encode(), 1)
    sys.exit(1)


FLOAT = np.dtype(np.float32)


class UnsuitableError(Exception):
    """A fault that its message explains, with no need of a traceback."""


def bounds(values: Any) -> Any:
    """One number where all are equal. JSON has no infinity, so that goes as text."""
    listed = [x if math.isfinite(x) else str(x) for x in values.astype(float).ravel().tolist()]
    return listed[0] if len(set(listed)) == 1 else listed


class Array:
    """A space of one array, whose values travel as rows of float32."""

    def __init__(self, space: Any, name: str) -> None:
        self.space, self.name = space, name
        self.shape: tuple[int, ...] = tuple(int(extent) for extent in space.shape)
        self.size = math.prod(self.shape)

        self.image = (
            name.startswith("observation")
            and isinstance(space, spaces.Box)
            and space.dtype == np.uint8
            and len(self.shape) in (2, 3)
            and bool((space.low == 0).all() and (space.high == 255).all())
        )
        self.channels_last = self.image and len(self.shape) == 3 and self.shape[2] < self.shape[0]

    def describe(self) -> dict[str, Any]:
        space, shape = self.space, self.shape
        if self.image:
            return {
                "type": "image",
                "shape": shape[2:] + shape[:2] if self.channels_last else shape,
            }
        if isinstance(space, spaces.Box):
            return {
                "type": "box",
                "shape": shape,
                "low": bounds(space.low),
                "high": bounds(space.high),
            }
        if isinstance(space, spaces.Discrete):
            return {"type": "discrete", "count": int(space.n), "start": int(space.start)}
        if isinstance(space, spaces.MultiBinary):
            return {"type": "multi_binary", "shape": shape}
        starts = np.broadcast_to(getattr(space, "start", 0), shape)
        return {
            "type": "multi_discrete",
            "counts": space.nvec.ravel().tolist(),
            "starts": starts.ravel().tolist(),
        }

    def rows(self, values: Sequence[Any]) -> Any:
        """Each row keeps its axes."""
        try:
            stacked = np.array(values, FLOAT)
        except ValueError:
            stacked = np.empty(0, FLOAT)
        if stacked.shape[1:] != self.shape or len(stacked) != len(values):
            stacked = np.array([self.fitted(value) for value in values])
        return stacked.transpose(0, 3, 1, 2) if self.channels_last else stacked

    def fitted(self, value: Any) -> Any:
        """An axis of extent 1 may be missing or extra."""
        given = np.array(value, FLOAT)
        if given.squeeze().shape != tuple(extent for extent in self.shape if extent != 1):
            raise UnsuitableError(
                f"the {self.name} has the shape {given.shape}, but its space has {self.shape}"
            )
        return given.reshape(self.shape)

    def values(self, rows: Any) -> Iterable[Any]:
        if isinstance(self.space, spaces.Discrete):
            return map(int, rows.ravel().tolist())
        if self.space.dtype.kind != "f":
            rows = rows.round()
        converted: Iterable[Any] = rows.astype(self.space.dtype).reshape(-1, *self.shape)
        return converted


class Group:
    """A Dict, or a Tuple, whose fields are named 0, 1 and so on."""

    def __init__(self, space: Any, name: str) -> None:
        self.is_tuple = isinstance(space, spaces.Tuple)
        members = enumerate(space.spaces) if self.is_tuple else space.spaces.items()
        self.parts = {key: codec(part, f"{name}[{key!r}]") for key, part in members}
        self.size: int = sum(part.size for part in self.parts.values())

    def describe(self) -> dict[str, Any]:
        return {
            "type": "dict",
            "fields": {str(key): part.describe() for key, part in self.parts.items()},
        }

    def rows(self, values: Sequence[Any]) -> Any:
        parts = [part.rows([value[key] for value in values]) for key, part in self.parts.items()]
        return np.concatenate([rows.reshape(len(values), -1) for rows in parts], 1)

    def values(self, rows: Any) -> Iterable[Any]:
        columns, first = [], 0
        for part in self.parts.values():
            columns.append(part.values(rows[:, first : first + part.size]))
            first += part.size
        return (
            zip(*columns)
            if self.is_tuple
            else (dict(zip(self.parts, row)) for row in zip(*columns))
        )


def codec(space: Any, name: str) -> Array | Group:
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        return Group(space, name)
    if isinstance(space, (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)):
        return Array(space, name)
    known = "Box, Discrete, MultiDiscrete, MultiBinary, Dict or Tuple"
    raise UnsuitableError(f"the {name} is a {type(space).__name__} space, but has to be a {known}")


# A step of the quickest tasks takes about as long as two calls of NumPy, so these two keep the
# commonest spaces away from it.
def encoder(space: Array | Group) -> Callable[[Sequence[Any]], bytes]:
    def general(values: Sequence[Any]) -> bytes:
        return bytes(space.rows(values).tobytes())

    if isinstance(space, Group) or space.space.dtype != FLOAT:
        return general
    shape = space.shape

    def as_they_are(values: Sequence[Any]) -> bytes:
        try:
            for value in values:
                if value.dtype is not FLOAT or value.shape != shape:
                    return general(values)
            return b"".join(values)
        except (AttributeError, TypeError):  # Not arrays, or not contiguous.
            return general(values)

    return as_they_are


def decoder(space: Array | Group, count: int) -> Callable[[bytes], Iterable[Any]]:
    if isinstance(space, Array) and isinstance(space.space, spaces.Discrete):
        unpack = struct.Struct(f"<{count}f").unpack
        return lambda request: map(int, unpack(request))
    return lambda request: space.values(np.ndarray((count, space.size), FLOAT, request))


class Copies:
    """Each method takes a request's payload, and returns the reply's."""

    def __init__(self) -> None:
        self.copies: list[Any] = []

    def start(self, request: bytes) -> bytes:
        wanted = json.loads(request)
        try:
            for _ in range(wanted["copies"]):
                # The shapes are checked here on every step, and the values by the trainer.
                self.copies.append(
                    gymnasium.make(sys.argv[1], **{"disable_env_checker": True, **wanted["kwargs"]})
                )
        except (gymnasium.error.Error, ModuleNotFoundError) as error:
            raise UnsuitableError(str(error)) from error
        observation = codec(self.copies[0].observation_space, "observation")
        action = codec(self.copies[0].action_space, "action")
        self.encode, self.decode = encoder(observation), decoder(action, len(self.copies))
        self.steppers = [copy.step for copy in self.copies]
        self.tail = struct.Struct(f"<{3 * len(self.copies)}f")
        return json.dumps(
            {"observation": observation.describe(), "action": action.describe()}
        ).encode()

    def reset(self, request: bytes) -> bytes:
        index, seed = struct.unpack("<QQ", request)
        # Many environments pass their seed to a generator that takes no more than this.
        observation, _ = self.copies[index].reset(seed=seed % 2**31)
        return self.encode((observation,))

    def step(self, request: bytes) -> bytes:
        actions = self.decode(request)
        seen, rewards, terminated, truncated, _ = zip(
            *[step(x) for step, x in zip(self.steppers, actions)]
        )
        try:
            tail = self.tail.pack(*rewards, *terminated, *truncated)
        except (struct.error, OverflowError):
            tail = np.array(
                [np.asarray(x).item() for x in rewards + terminated + truncated], FLOAT
            ).tobytes()
        return self.encode(seen) + tail


def incoming() -> Iterator[tuple[int, bytes]]:
    """While requests come within 0.2 ms they are waited for awake, since waking takes as long.

    On a busy machine that costs a time slice, so each miss doubles the waits that sleep at once.
    """
    watch = select.poll()
    watch.register(REQUESTS, select.POLLIN)
    ready, clock = watch.poll, time.perf_counter
    rest = penalty = 0
    while True:
        deadline = clock() + 2e-4
        while not rest and not ready(0) and clock() < deadline:
            os.sched_yield()
        # Requests come one at a time, and a pipe never splits so short a head.
        message = os.read(REQUESTS, 1 << 16)
        if not message:
            return
        if rest:
            rest -= 1
        elif clock() < deadline:
            penalty = penalty * 7 // 8
        else:
            rest = penalty = min(2 * penalty + 1, 1024)
        kind, size = HEAD.unpack_from(message)
        while len(message) < HEAD.size + size:
            message += os.read(REQUESTS, size) or sys.exit()
        yield kind, message[HEAD.size :]


def serve() -> None:
    copies = Copies()
    answers: dict[int, Callable[[bytes], bytes]] = {
        START: copies.start,
        RESET: copies.reset,
        STEP: copies.step,
    }
    for kind, request in incoming():
        try:
            reply(answers[kind](request))
        except UnsuitableError as error:
            reply(str(error).encode(errors="replace"), 1)
        except Exception as error:
            traceback.print_exc()
            reply(f"{type(error).__name__}: {error}".encode(errors="replace"), 1)
    for copy in copies.copies:
        copy.close()


serve()
