"""Serves copies of the Gymnasium environment whose id is the program's argument."""

from __future__ import annotations

import functools
import importlib
import json
import math
import struct
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
import tandem_pipe
from tandem_masks import PLACES, Masks, choice_count, find_place, key_in
from tandem_pipe import UnsuitableError, warn
from tandem_spaces import FLOAT, Array, Group, Reading, codec, decoder, encoder

# After this many episodes, what has never appeared or is always slow gets a warning.
PATIENCE = 20


def imported(key: str, name: str) -> Any:
    module, _, path = name.partition(":")
    try:
        return functools.reduce(getattr, path.split("."), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise UnsuitableError(f"{key} names {name}: {error}") from error


def make_copy(wanted: dict[str, Any]) -> Any:
    # The shapes are checked here on every step, and the values by the trainer.
    kwargs = {"disable_env_checker": True, **wanted["kwargs"]}
    if wanted["drawing"]:
        kwargs["render_mode"] = "rgb_array"
    try:
        try:
            copy = gymnasium.make(sys.argv[1], **kwargs)
        except TypeError as error:
            if not wanted["drawing"] or "render_mode" not in str(error):
                raise
            return make_copy({**wanted, "drawing": False})
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        unknown = isinstance(error, gymnasium.error.UnregisteredEnv)
        remedy = " If a package registers it, write gym:MODULE:ID, or set env.setup"
        raise UnsuitableError(f"{error}{remedy * unknown}") from error
    return wrapped(copy, wanted["gymnasium"])


def wrapped(copy: Any, options: dict[str, Any]) -> Any:
    for wrapper in options.get("wrappers", []):
        named = wrapper if isinstance(wrapper, dict) else {"name": wrapper}
        copy = imported("env.wrappers", named["name"])(copy, **named.get("kwargs", {}))
    return copy


def observation_reader(
    space: Any, masks: Masks | None, wanted: dict[str, Any]
) -> tuple[Array | Group, Callable[[Sequence[Any]], bytes]]:
    """The space without its mask and its dropped fields, and what encodes its values."""
    dropped = wanted["gymnasium"].get("drop", [])
    mask_key = key_in(space) if masks and masks.place == "observation" else None
    reading = Reading(wanted.get("channels"), [*dropped, *filter(None, [mask_key])])
    whole = codec(space, "observation", reading)
    if unknown := [field for field in dropped if field not in reading.seen]:
        raise UnsuitableError(
            f"env.drop names '{unknown[0]}', but the observation's fields are: "
            + (", ".join(reading.seen) or "none")
        )
    if mask_key and isinstance(whole, Group) and list(whole.parts) == ["observation"]:
        encode = encoder(whole.parts["observation"])
        return whole.parts["observation"], lambda values: encode([x["observation"] for x in values])
    return whole, encoder(whole)


def frame_of(copy: Any) -> bytes:
    frame = copy.render() if getattr(copy, "render_mode", None) == "rgb_array" else None
    if frame is None:
        return b""
    pixels = np.atleast_3d(frame)
    if pixels.dtype.kind == "f" and pixels.max() <= 1:
        pixels = pixels * 255
    height, width = pixels.shape[:2]
    colours = np.broadcast_to(pixels[..., :3].astype(np.uint8), (height, width, 3))
    seconds = 1 / (copy.metadata.get("render_fps") or 25)
    return struct.pack("<IIf", width, height, seconds) + bytes(colours.tobytes())


class Copies:
    """Each public method takes a request's payload, and returns the reply's."""

    def __init__(self) -> None:
        self.copies: list[Any] = []
        self.masks: Masks | None = None
        self.seeded: set[int] = set()
        self.rounded: set[str] = set()
        self.resets = 0
        self.reset_seconds = 0.0
        self.info_keys: set[str] = set()

    def start(self, request: bytes) -> bytes:
        wanted = json.loads(request)
        self.options = wanted["gymnasium"]
        if "setup" in self.options:
            imported("env.setup", self.options["setup"])()
        for _ in range(wanted["copies"]):
            self.copies.append(make_copy(wanted))
        self.action = codec(self.copies[0].action_space, "action")
        self._choose_masks()
        observation, self.encode = observation_reader(
            self.copies[0].observation_space, self.masks, wanted
        )
        self.decode = decoder(self.action, len(self.copies))
        self.steppers = [copy.step for copy in self.copies]
        self.tail = struct.Struct(f"<{3 * len(self.copies)}f")
        self.reported: dict[str, str] = self.options.get("info", {})
        return json.dumps(
            {
                "observation": observation.describe(),
                "action": self.action.describe(),
                "masked": self.masks is not None,
                "info": self.reported,
            }
        ).encode()

    def reset(self, request: bytes) -> bytes:
        index, seed = struct.unpack("<QQ", request)
        copy, began = self.copies[index], time.perf_counter()
        # Many environments pass their seed to a generator that takes no more than this.
        seen, info = copy.reset(seed=None if index in self.seeded else seed % 2**31)
        if not self.options.get("reseed", True):
            self.seeded.add(index)
        if self.resets <= len(self.copies) + PATIENCE:
            self._advise(copy, info, time.perf_counter() - began)
        masks = self.masks.encode([copy], [seen], [info], [False]) if self.masks else b""
        return self.encode((seen,)) + masks

    def step(self, request: bytes) -> bytes:
        actions = self.decode(request)
        seen, rewards, terminated, truncated, infos = zip(
            *[step(x) for step, x in zip(self.steppers, actions)]
        )
        try:
            tail = self.tail.pack(*rewards, *terminated, *truncated)
        except (struct.error, OverflowError):
            tail = np.array(
                [np.asarray(x).item() for x in rewards + terminated + truncated], FLOAT
            ).tobytes()
        if self.masks:
            ended = [bool(one or other) for one, other in zip(terminated, truncated)]
            tail = self.masks.encode(self.copies, seen, infos, ended) + tail
        if self.reported:
            tail += self._numbers_in(infos)
        return self.encode(seen) + tail

    def set_parameters(self, request: bytes) -> bytes:
        """Through the environment's own `set_parameters`, or else as its attributes."""
        wanted = json.loads(request)
        layers = [self.copies[wanted["copy"]]]
        while layers[-1] is not layers[-1].unwrapped:
            layers.append(layers[-1].env)
        if own := next((x for x in layers if "set_parameters" in dir(x)), None):
            own.set_parameters(**wanted["values"])
            return b""
        for name, value in wanted["values"].items():
            path = name.split(".")
            owner = next((x for x in layers if path[0] in dir(x)), None)
            owner = functools.reduce(lambda x, key: getattr(x, key, None), path[:-1], owner)
            if not hasattr(owner, path[-1]):
                raise UnsuitableError(
                    f"the curriculum names '{name}', but it has no such attribute, and no method "
                    "set_parameters(**values)"
                )
            setattr(owner, path[-1], self._typed_like(getattr(owner, path[-1]), name, value))
        return b""

    def draw(self, request: bytes) -> bytes:
        return frame_of(self.copies[struct.unpack("<Q", request)[0]])

    def _typed_like(self, current: Any, name: str, value: float) -> Any:
        if isinstance(current, (bool, np.bool_)):
            return value != 0
        if not isinstance(current, (int, np.integer)):
            return float(value)
        if value != round(value) and name not in self.rounded:
            self.rounded.add(name)
            warn(
                f"the curriculum's values for '{name}' are rounded, because that attribute is an "
                "int; if it is meant to take fractions, make it a float"
            )
        return round(value)

    def _choose_masks(self) -> None:
        place = self.options.get("mask", "none")
        if place == "auto" and choice_count(self.action) > 0:
            place = find_place(self.copies[0], self.copies[0].reset(seed=0)[1])
        if place in PLACES:
            self.masks = Masks(place, self.action)

    def _numbers_in(self, infos: Sequence[Any]) -> bytes:
        """NaN stands for an entry that a step does not have."""
        if self.resets <= len(self.copies) + PATIENCE:
            self.info_keys.update(*infos)
        numbers = []
        for info in infos:
            for name in self.reported:
                given = info.get(name)
                try:
                    numbers.append(math.nan if given is None else float(np.asarray(given).item()))
                except (TypeError, ValueError) as error:
                    raise UnsuitableError(
                        f"env.info names '{name}', which is {given!r} and not one number"
                    ) from error
        return bytes(np.array(numbers, FLOAT).tobytes())

    def _advise(self, copy: Any, info: Any, seconds: float) -> None:
        """Called at the first resets, each of which took that long."""
        self.resets += 1
        self.reset_seconds += seconds
        may_be_masked = "mask" not in self.options and choice_count(self.action) > 0
        if self.resets == 1 and may_be_masked and (place := find_place(copy, info)):
            warn(
                f"the environment has the {PLACES[place]}, which is not used as a mask; set "
                f'env.mask to "{place}" to use it, or to "none"'
            )
        if self.resets <= len(self.copies) + PATIENCE:
            return
        if self.reset_seconds > 0.05 * self.resets and not self.seeded:
            warn(
                "the environment's resets are slow. If that is because each is seeded, as with "
                "ALE, set env.reseed to false"
            )
        for name in self.reported:
            if name not in self.info_keys:
                warn(
                    f"env.info names '{name}', which the first episodes never had. They had: "
                    + (", ".join(sorted(map(str, self.info_keys))) or "nothing")
                )


def main() -> None:
    copies = Copies()
    tandem_pipe.serve(
        {
            tandem_pipe.START: copies.start,
            tandem_pipe.RESET: copies.reset,
            tandem_pipe.STEP: copies.step,
            tandem_pipe.PARAMETERS: copies.set_parameters,
            tandem_pipe.DRAW: copies.draw,
        }
    )
    for copy in copies.copies:
        copy.close()
