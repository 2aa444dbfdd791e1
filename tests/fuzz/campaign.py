"""Running many trials in forked workers, so that a crash or a hang costs one batch and names its seed."""

import time
import traceback
from collections import Counter
from typing import NamedTuple

from loopwright.execution.native.isolation import Crash, Timeout, isolated

SECONDS_PER_BATCH = 300


class Failure(NamedTuple):
    seed: int
    cause: str


class Tally:
    def __init__(self):
        self.events, self.failures, self.slowest = Counter(), [], (0.0, 0)

    def add(self, other):
        self.events += other.events
        self.failures += other.failures
        self.slowest = max(self.slowest, other.slowest)


def run_here(trial, seeds):
    tally = Tally()
    for seed in seeds:
        start = time.process_time()
        try:
            tally.events.update(trial(seed).run())
        except Exception as error:
            places = "".join(traceback.format_tb(error.__traceback__, limit=-4))
            tally.failures.append(Failure(seed, f"{type(error).__name__}: {error}\n{places}"))
        tally.slowest = max(tally.slowest, (time.process_time() - start, seed))
    return tally


def run_isolated(trial, seeds):
    """A batch that dies is halved until the seed at fault is alone."""
    try:
        return isolated(lambda: run_here(trial, seeds), SECONDS_PER_BATCH)
    except (Crash, Timeout) as error:
        tally, middle = Tally(), len(seeds) // 2
        if not middle:
            tally.failures.append(Failure(seeds[0], str(error)))
        for half in (seeds[:middle], seeds[middle:]) if middle else ():
            tally.add(run_isolated(trial, half))
        return tally
