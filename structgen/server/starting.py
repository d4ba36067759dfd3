"""Compiling a request beside the decode loop, without taking a core from it for long."""

import asyncio
import contextlib
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_GRACE = 0.05
"""Seconds at full priority. An ordinary request needs a few milliseconds."""
_NICENESS = 10
"""About a tenth of a contested core. With less, a busy server would starve a large schema."""


def start_aside(start: Callable[[], T]) -> asyncio.Future[T]:
    """Run it on a new thread, so that no request waits for another's. A pool's threads would stay demoted."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(start())
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="structgen-start")
    thread.start()
    asyncio.get_running_loop().call_later(_GRACE, _demote, thread)
    return asyncio.wrap_future(outcome)


def _demote(thread: threading.Thread) -> None:
    """llama.cpp's threads spin while they wait for each other, so a pass crawls while one of them shares its core."""
    if sys.platform == "linux" and thread.is_alive() and thread.native_id:  # Elsewhere, priorities are by process.
        with contextlib.suppress(OSError):  # It has just ended, or a sandbox forbids the call.
            os.setpriority(os.PRIO_PROCESS, thread.native_id, os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS)
