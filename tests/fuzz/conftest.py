"""Each fuzz test runs a few fixed seeds. With `--fuzz-minutes` it goes on through new ones, and hunts hangs too."""

import faulthandler
import itertools
import random
import signal
import sys
import time
import traceback

import pytest

from structgen.limits import LIMITS

HANG_SECONDS = 5
STUCK_SECONDS = 120
"""Compiled code may loop where no signal handler runs. That ends the whole hunt, with a traceback."""


class Hang(BaseException):
    """No `except Exception` in the code under test may swallow it."""


def _interrupt(number, frame):
    raise Hang(f"still running after {HANG_SECONDS} s of processor time")


def _hunt(check, first_seed, minutes):
    """Goes on past a fault, and returns the first seed of each kind."""
    faults, end = {}, time.process_time() + 60 * minutes
    signal.signal(signal.SIGPROF, _interrupt)
    for seed in itertools.count(first_seed):
        if time.process_time() >= end:
            break
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True, file=sys.__stderr__)
        try:
            check(random.Random(seed))
        except (Exception, Hang) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            if faults.setdefault((type(error).__name__, place.filename, place.lineno), seed) == seed:
                print(f"seed {seed}:", "".join(traceback.format_exception(error, limit=-6))[-3000:], flush=True)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            faulthandler.cancel_dump_traceback_later()
    print(f"{seed - first_seed} cases in {minutes} minutes of processor time", flush=True)
    return faults


@pytest.fixture
def fuzz(pytestconfig, monkeypatch):
    """`fuzz(check, cases)` calls `check` with one seeded `random.Random` for each case.

    A hunt lowers `LIMITS.step_time` to `hunt_step_time`, so that a case of many slow steps is not taken for a hang.
    """
    first_seed, minutes = pytestconfig.getoption("fuzz_seed"), pytestconfig.getoption("fuzz_minutes")

    def run(check, cases, hunt_step_time=None):
        if minutes:
            monkeypatch.setattr(LIMITS, "step_time", hunt_step_time or LIMITS.step_time)
            assert not _hunt(check, first_seed, minutes)
            return
        for seed in range(first_seed, first_seed + cases):
            try:
                check(random.Random(seed))
            except Exception as error:
                error.add_note(f"--fuzz-seed {seed} starts with this case")
                raise

    return run
