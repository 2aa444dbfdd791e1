"""Compare random programs before and after optimization. Each failure is saved as a file with its settings."""

import argparse
import gc
import sys
import time
from pathlib import Path

from fuzz.campaign import Tally, run_here, run_isolated
from fuzz.trials import TRIALS

BATCH = {"passes": 1000, "native": 100, "mutants": 50, "parser": 1000}


def save(folder, mode, failure):
    trial, path = TRIALS[mode](failure.seed), folder / f"{mode}-{failure.seed}.mlir"
    folder.mkdir(parents=True, exist_ok=True)
    notes = "".join(f"// {line}\n" for line in [trial.settings, *failure.cause.splitlines()])
    path.write_text(notes + trial.program.text, errors="surrogateescape")
    print(f"{path}: {trial.program.kind}: {failure.cause.splitlines()[0]}", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="fuzz", description=__doc__)
    parser.add_argument("mode", choices=TRIALS)
    parser.add_argument("--count", type=int, default=1000, help="how many programs")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first program")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no batch after this long")
    parser.add_argument("--failures", type=Path, default=Path("build/fuzz"), help="where to save failures")
    options = parser.parse_args()
    trial, batch, total, start = TRIALS[options.mode], BATCH[options.mode], Tally(), time.monotonic()
    seeds, tried = range(options.seed, options.seed + options.count), 0
    if options.count > batch:
        run_here(trial, range(batch // 10))  # so that the workers inherit the imports
    gc.freeze()
    gc.set_threshold(100_000)
    while tried < len(seeds) and time.monotonic() - start < options.seconds:
        tally = run_isolated(trial, seeds[tried : tried + batch])
        tried = min(tried + batch, len(seeds))
        for failure in tally.failures:
            save(options.failures, options.mode, failure)
        total.add(tally)
    for event, count in sorted(total.events.items()):
        print(f"{count:8} {event}")
    print("the slowest took {:.1f} s, with seed {}".format(*total.slowest))
    print(f"{tried} programs from seed {seeds.start} in {time.monotonic() - start:.0f} s: {len(total.failures)} failed")
    return bool(total.failures)


sys.exit(main())
