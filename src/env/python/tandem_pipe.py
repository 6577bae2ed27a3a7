"""The program's side of Tandem's pipe protocol. Importing it takes over the standard streams.

The modules of this folder are built into the library, which sends them to Python on its input.
"""

from __future__ import annotations

import sys

# The working folder may hold the user's environments, but must not hide the modules below.
sys.path[:] = [*filter(None, sys.path), ""]

import functools
import os
import select
import struct
import time
import traceback
from collections.abc import Callable, Iterator, Mapping

START, RESET, STEP, PARAMETERS, DRAW = 1, 2, 3, 4, 5
SUCCESS, FAILURE, WARNING = 0, 1, 2
MARK = b"\0TDM"
HEAD = struct.Struct("<II")

# From here on, whatever the environment prints or reads cannot touch the messages.
REQUESTS, REPLIES = os.dup(0), os.dup(1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.stdout = sys.stderr


class UnsuitableError(Exception):
    """A fault that its message explains, with no need of a traceback."""


def reply(payload: bytes, status: int = SUCCESS) -> None:
    unsent = b"".join((MARK, HEAD.pack(status, len(payload)), payload, MARK))
    while unsent:
        unsent = unsent[os.write(REPLIES, unsent) :]


@functools.cache
def warn(message: str) -> None:
    """For the run's log, once. Call it only while answering a request."""
    reply(message.encode(errors="replace"), WARNING)


def incoming() -> Iterator[tuple[int, bytes]]:
    """While requests come within 0.2 ms they are waited for awake, since waking takes as long.

    On a busy machine that costs a time slice, so each miss doubles the waits that sleep at once.
    """
    ready: Callable[[int], object] = lambda _: True  # noqa: E731
    if sys.platform != "win32":  # There a pipe cannot be polled.
        watch = select.poll()
        watch.register(REQUESTS, select.POLLIN)
        ready = watch.poll
    clock = time.perf_counter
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


def serve(answers: Mapping[int, Callable[[bytes], bytes]]) -> None:
    """Each answer takes a request's payload, and returns the reply's."""
    for kind, request in incoming():
        try:
            reply(answers[kind](request))
        except UnsuitableError as error:
            reply(str(error).encode(errors="replace"), FAILURE)
        except Exception as error:
            traceback.print_exc()
            reply(f"{type(error).__name__}: {error}".encode(errors="replace"), FAILURE)
