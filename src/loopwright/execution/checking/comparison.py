"""The trials of one function: in the interpreter, or natively if it is too large for that."""

from __future__ import annotations

from itertools import islice

import numpy as np

from loopwright.dialects import func
from loopwright.execution.arguments import ArgumentError
from loopwright.execution.checking import native
from loopwright.execution.checking.inputs import AGREEING, EXTREME, Trial, describe, trials
from loopwright.execution.checking.interpreted import Modules, run_interpreted
from loopwright.execution.checking.outcomes import (
    ASSERTED,
    EXHAUSTED,
    RETURNED,
    UNDEFINED,
    UNSUPPORTED,
    Outcome,
    first_difference,
)
from loopwright.execution.checking.verdict import Difference
from loopwright.ir.diagnostics import Diagnostic

FUEL = 200_000
"""The steps that BEFORE may take on one input in the interpreter."""
TOTAL_FUEL = 1_000_000
"""No further trial of a function starts once it has taken this many steps."""
SLOWDOWN = 20
"""How many times as many steps AFTER may take, before the trial goes native."""
NATIVE_TRIALS = 2
_ATTEMPTS_PER_TRIAL = 5
_LARGEST_LANDMARK = 300


class Comparison:
    """Counts the inputs on which two versions of a function agree. `doubt` says why there were none."""

    def __init__(self, name: str, before: func.Func, after: func.Func, tolerant: bool, modules: Modules) -> None:
        self.name, self.before, self.after, self.tolerant = name, before, after, tolerant
        self.modules = modules
        self.types = before.function_type.inputs
        self.agreed = 0
        self.reached: set[str | None] = set()
        self.doubt = Diagnostic("warning", f"@{name} was not tested", before.loc)
        self._fuel, self._native_trials = TOTAL_FUEL, NATIVE_TRIALS
        self._most_steps = FUEL // 100

    def run(self, seed: int, wanted: int) -> Difference | None:
        attempts = wanted * _ATTEMPTS_PER_TRIAL if self.types else 1
        for trial in islice(trials(seed, self._landmarks(), special_values=not self.tolerant), attempts):
            if self.agreed >= wanted or self._fuel <= 0:
                break
            try:
                with np.errstate(all="ignore"):
                    found = self._try(trial)
            except ArgumentError as error:
                self._set_aside("its inputs cannot be made", error.diagnostic)
                break
            if found:
                return Difference(self.name, describe(trial.arguments(self.types)), found)
        return None

    def _landmarks(self) -> list[int]:
        """The constants and extents in the function, near which its behaviour is likely to change."""
        numbers = [result.constant for op in self.before.walk() for result in op.results]
        numbers += [size for type in self.types for size in getattr(type, "shape", ())]
        return sorted({number for number in numbers if number is not None and abs(number) <= _LARGEST_LANDMARK})

    def _try(self, trial: Trial) -> Diagnostic | None:
        if self._native_trials < NATIVE_TRIALS:
            return self._try_natively(trial, Outcome()) if trial.style == AGREEING else None
        # An extreme integer that is a loop bound would only burn the fuel.
        old = self._interpret(self.before, trial, self._most_steps if trial.style == EXTREME else FUEL)
        if old.ending == EXHAUSTED and self.agreed == 0 and trial.style != EXTREME:
            return self._try_natively(trial, old)
        if old.ending not in (RETURNED, ASSERTED):
            return self._set_aside("BEFORE does not run to its end on any input tried", old.problem)
        self._most_steps = max(self._most_steps, old.steps)
        new = self._interpret(self.after, trial, SLOWDOWN * old.steps + FUEL)
        if new.ending == EXHAUSTED:
            return self._try_natively(trial, old)
        return self._compare(old, new)

    def _interpret(self, function: func.Func, trial: Trial, fuel: int) -> Outcome:
        arguments = trial.arguments(self.types)
        outcome = run_interpreted(function, arguments, fuel, self.tolerant, self.modules)
        if function is self.before:
            self._fuel -= outcome.steps + sum(np.size(argument) for argument in arguments) // 100
        return outcome

    def _try_natively(self, trial: Trial, interpreted: Outcome) -> Diagnostic | None:
        """`interpreted` is as much of BEFORE as the interpreter ran."""
        self._native_trials -= 1
        self._fuel = FUEL if self._native_trials else 0
        old, new = native.run_both(self.before, self.after, trial, self.tolerant)
        old.called = interpreted.called
        if old.ending not in (RETURNED, ASSERTED):
            return self._set_aside("BEFORE did not run to its end natively", old.problem)
        if race := native.static_race(self.before, self.after):
            return race
        # The interpreter sees faults that native code survives, in as much of AFTER as it can run.
        start = self._interpret(self.after, trial, FUEL // 2)
        return self._compare(old, start if start.ending == UNDEFINED and new.ending == RETURNED else new)

    def _compare(self, old: Outcome, new: Outcome) -> Diagnostic | None:
        if new.ending == UNSUPPORTED:
            self._fuel = self.agreed = 0
            return self._set_aside("AFTER cannot be run", new.problem)
        found = first_difference(old, new, self.tolerant)
        if found is None and old.ending == ASSERTED:
            return self._set_aside("an assertion fails on the inputs tried", old.problem)
        self.agreed += found is None
        self.reached |= old.called
        return found

    def _set_aside(self, reason: str, problem: Diagnostic | None) -> Diagnostic | None:
        """Keep the first reason for which a trial did not count."""
        if not self.doubt.notes and problem is not None:
            self.doubt.message += f": {reason}"
            self.doubt.notes = [Diagnostic("note", problem.message, problem.loc), *problem.notes]
        return None
