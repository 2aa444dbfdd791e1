"""A quick seeded run of the fuzzer, and proof that it notices an oracle or a transform that is wrong."""

import os
import signal

import pytest

from fuzz.campaign import run_here, run_isolated
from fuzz.trials import MutantTrial, NativeTrial, ParserTrial, PassTrial
from loopwright.analysis.legality import Oracle
from loopwright.analysis.memory import Memory
from loopwright.analysis.verdicts import Legal
from loopwright.dialects import arith
from loopwright.optimizer import replacement
from loopwright.optimizer.planning import overlap
from loopwright.transforms.loops import hoist


@pytest.mark.parametrize(
    ("trial", "count", "fewest_transforms"), [(PassTrial, 200, 18), (NativeTrial, 12, 5), (MutantTrial, 12, 5)]
)
def test_optimized_programs_agree_with_their_originals(trial, count, fewest_transforms):
    tally = run_isolated(trial, range(count))

    assert not tally.failures, "seed {}: {}".format(*tally.failures[0])
    assert tally.events["compared"] >= 0.9 * count
    assert sum(not event.startswith(("compared", "skipped")) for event in tally.events) >= fewest_transforms


def test_damaged_programs_are_refused_at_a_place_or_survive_their_passes():
    tally = run_isolated(ParserTrial, range(300))

    assert not tally.failures, "seed {}: {}".format(*tally.failures[0])
    assert min(tally.events["refused"], tally.events["accepted"]) >= 30


def legal(*_, **__):
    return Legal()


def halos_of_one_row(graph, units, axis, real=overlap._halos):
    halos = real(graph, units, axis)
    return halos and {update: (min(before, 1), 0) for update, (before, _) in halos.items()}


def passes(name):
    return PassTrial, lambda trial: name in trial.settings


def kernels(kind):
    return NativeTrial, lambda trial: trial.program.kind == kind


def has_views(trial):
    return "assume_alignment" in trial.program.text or "subview" in trial.program.text


def overlapping_arguments(trial):
    return trial.overlap and "noalias" not in trial.program.text


# Each search starts at the first seed that shows the fault today, and goes on if the generators have changed.
SABOTAGE = {
    "every tiling is legal": (Oracle, "tile", legal, *passes("affine-loop-tile"), 1260),
    "all iterations may share a vector": (Oracle, "jam", legal, *passes("super-vectorize"), 1123),
    "views alias nothing": (Memory, "may_alias", lambda self, a, b: a is b, PassTrial, has_views, 486),
    "no loop is empty": (hoist, "runs_at_least_once", lambda loop: True, *passes("invariant-code-motion"), 143),
    "subtraction commutes": (arith.SubI, "traits", arith.AddI.traits, *passes("canonicalize"), 362),
    "halos are too thin": (overlap, "_halos", halos_of_one_row, *kernels("stages"), 674),
    "arguments never overlap": (replacement, "doubtful_pairs", lambda *_: [], NativeTrial, overlapping_arguments, 77),
}


@pytest.mark.parametrize("fault", SABOTAGE)
def test_a_planted_fault_is_found(fault, monkeypatch):
    owner, name, wrong, trial, is_relevant, first_seed = SABOTAGE[fault]
    monkeypatch.setattr(owner, name, wrong)

    relevant = (seed for seed in range(first_seed, first_seed + 10_000) if is_relevant(trial(seed)))
    failures = (failure for seed in relevant for failure in run_here(trial, [seed]).failures)
    failure = next(failures)

    assert failure.cause.startswith(("Difference", "UndefinedBehavior")), failure.cause
    monkeypatch.undo()
    assert not run_here(trial, [failure.seed]).failures


def test_a_write_beside_an_array_is_found(monkeypatch):
    def overrunning(self, module, level, real=NativeTrial.native):
        def overrun(first, *others):
            first.base[0] += 1
            return real(self, module, level)[0](first, *others)

        return [overrun] if level else real(self, module, level)

    monkeypatch.setattr(NativeTrial, "native", overrunning)

    assert "native code on 1 thread(s) differs in array 0" in run_here(NativeTrial, [1]).failures[0].cause


def test_a_crash_names_its_seed():
    class Crashing(int):
        def run(self):
            if self == 5:
                os.kill(os.getpid(), signal.SIGSEGV)
            return {"compared"}

    tally = run_isolated(Crashing, range(8))

    assert [failure.seed for failure in tally.failures] == [5]
    assert tally.events["compared"] == 7
