"""Finds an environment's action mask, wherever it keeps one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from tandem_pipe import UnsuitableError
from tandem_spaces import FLOAT, Array, Group

KEYS = ("action_mask", "action_masks")
METHOD = "action_masks"
PLACES = {
    "observation": "field 'action_mask' in its observation",
    "info": "entry 'action_mask' in its info",
    "method": f"method {METHOD}()",
}


def choice_count(action: Array | Group) -> int:
    """The length of a mask: the choices of every integer element."""
    if isinstance(action, Group):
        return sum(map(choice_count, action.parts.values()))
    if isinstance(action.space, spaces.MultiDiscrete):
        return int(action.space.nvec.sum())
    return int(action.space.n) if isinstance(action.space, spaces.Discrete) else 0


def key_in(named: Any) -> str | None:
    """The mask's key in an info, an observation or a Dict space."""
    return next((key for key in KEYS if isinstance(named, Mapping) and key in named.keys()), None)  # noqa: SIM118


def method_of(copy: Any) -> Any:
    """The outermost wrapper's, or None."""
    while not hasattr(copy, METHOD) and copy is not copy.unwrapped:
        copy = copy.env
    return getattr(copy, METHOD, None)


def find_place(copy: Any, info: Any) -> str | None:
    """One of PLACES, given the info of a reset."""
    if key_in(copy.observation_space):
        return "observation"
    if key_in(info):
        return "info"
    return "method" if callable(method_of(copy)) else None


def flattened(mask: Any, action: Array | Group) -> Any:
    """A mask may be flat, or be split by field and by element as for Gymnasium's `sample`."""
    if isinstance(action, Group) and isinstance(mask, Mapping):
        parts = [flattened(mask[key], x) for key, x in action.parts.items() if choice_count(x)]
        return np.concatenate(parts)
    if isinstance(mask, (tuple, list)) and not all(map(np.isscalar, mask)):
        return np.concatenate([flattened(part, action) for part in mask if part is not None])
    return np.asarray(mask, FLOAT).ravel()


class Masks:
    """Reads the masks of some copies from one place."""

    def __init__(self, place: str, action: Array | Group) -> None:
        self.place, self.action, self.size = place, action, choice_count(action)
        if self.size == 0:
            raise UnsuitableError("env.mask needs a Discrete or MultiDiscrete action")

    def read(self, copy: Any, observation: Any, info: Any, ended: bool) -> Any:
        if self.place == "method":
            mask = method() if (method := method_of(copy)) else None
        else:
            holder = info if self.place == "info" else observation
            mask = holder[key] if (key := key_in(holder)) else None
        if mask is None and not ended:
            raise UnsuitableError(f"env.mask is '{self.place}', but it has no {PLACES[self.place]}")
        flat = np.ones(self.size, FLOAT) if mask is None else flattened(mask, self.action)
        if flat.size != self.size:
            raise UnsuitableError(
                f"its mask has {flat.size} values, but the action has {self.size} choices"
            )
        # Where nothing more is chosen, many environments allow nothing.
        return np.ones(self.size, FLOAT) if ended and not flat.any() else flat

    def encode(
        self, copies: Sequence[Any], seen: Sequence[Any], infos: Sequence[Any], ended: Sequence[Any]
    ) -> bytes:
        return b"".join(self.read(*row).tobytes() for row in zip(copies, seen, infos, ended))
