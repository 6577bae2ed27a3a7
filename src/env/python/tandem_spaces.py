"""Describes Gymnasium's spaces to Tandem, and turns their values into rows of float32 and back."""

from __future__ import annotations

import math
import struct
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tandem_pipe import FAILURE, UnsuitableError, reply, warn

try:
    import numpy as np
    from gymnasium import spaces
except ImportError as missing:
    advice = "install Gymnasium there, or set TANDEM_PYTHON to a Python that has it"
    reply(f"{sys.executable}: {missing}; {advice}".encode(), FAILURE)
    sys.exit(1)


FLOAT = np.dtype(np.float32)


@dataclass
class Reading:
    """How a config wants an observation read. Fields go by Tandem's names, such as "arm/angle"."""

    channels: str | None = None
    drop: Sequence[str] = ()
    seen: list[str] = field(default_factory=list)


def bounds(values: Any) -> Any:
    """One number where all are equal. JSON has no infinity, so that goes as text."""
    listed = [x if math.isfinite(x) else str(x) for x in values.astype(float).ravel().tolist()]
    return listed[0] if len(set(listed)) == 1 else listed


class Array:
    """A space of one array. `reading` is None for an action."""

    def __init__(self, space: Any, name: str, reading: Reading | None) -> None:
        self.space, self.name = space, name
        self.shape: tuple[int, ...] = tuple(int(extent) for extent in space.shape)
        self.size = math.prod(self.shape)

        told = reading is not None and reading.channels is not None
        self.image = (
            reading is not None
            and isinstance(space, spaces.Box)
            and space.dtype == np.uint8
            and len(self.shape) in ((2, 3, 4) if told else (2, 3))
            and bool((space.low == 0).all() and (space.high == 255).all())
        )
        guessing = reading is not None and not told and len(self.shape) in (3, 4)
        looks_last = guessing and self.shape[-1] < self.shape[-3]
        self.transposed = looks_last and self.image
        if self.transposed:
            warn(
                f"the {name} {list(self.shape)} has its channels moved to the front, so the saved "
                'policy will not take its own frames; set env.channels to "last" to keep them'
            )
        elif looks_last or (guessing and len(self.shape) == 4):
            warn(
                f"the {name} {list(self.shape)} looks like an image, but a convolution would "
                'take its axes wrongly; set env.channels to "last" or "first"'
            )

    def describe(self) -> dict[str, Any]:
        space, shape = self.space, self.shape
        if self.image:
            return {
                "type": "image",
                "shape": shape[2:] + shape[:2] if self.transposed else shape,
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
        return stacked.transpose(0, 3, 1, 2) if self.transposed else stacked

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

    def __init__(self, space: Any, name: str, reading: Reading | None, prefix: str) -> None:
        self.is_tuple = isinstance(space, spaces.Tuple)
        self.parts: dict[Any, Array | Group] = {}
        for key, part in enumerate(space.spaces) if self.is_tuple else space.spaces.items():
            if reading is not None:
                reading.seen.append(f"{prefix}{key}")
                if reading.seen[-1] in reading.drop:
                    continue
            self.parts[key] = codec(part, f"{name}[{key!r}]", reading, f"{prefix}{key}/")
        self.size: int = sum(part.size for part in self.parts.values())
        if not self.parts:
            raise UnsuitableError(f"the {name} has no field that is not dropped")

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


def codec(space: Any, name: str, reading: Reading | None = None, prefix: str = "") -> Array | Group:
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        return Group(space, name, reading, prefix)
    if isinstance(space, (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)):
        return Array(space, name, reading)
    known = "Box, Discrete, MultiDiscrete, MultiBinary, Dict or Tuple"
    remedy = f'; to leave it out, set env.drop to ["{prefix[:-1]}"]' if reading and prefix else ""
    raise UnsuitableError(
        f"the {name} is a {type(space).__name__} space, but has to be a {known}{remedy}"
    )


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
