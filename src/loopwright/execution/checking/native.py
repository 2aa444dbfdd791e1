"""Runs of programs that are too large for the interpreter. Each is in a child process, which may crash or hang."""

from __future__ import annotations

import ctypes
import io
import re
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial

import numpy as np

from loopwright.analysis.legality import Oracle
from loopwright.analysis.memory import Memory
from loopwright.analysis.verdicts import Violated
from loopwright.dialects import func
from loopwright.execution.checking import outcomes
from loopwright.execution.checking.harness import ENTRY, TRACE, harness
from loopwright.execution.checking.inputs import Trial
from loopwright.execution.checking.interpreted import result_writers, variables
from loopwright.execution.checking.outcomes import Event, Outcome, Output, finding
from loopwright.execution.checking.standins import declarations_in, standins
from loopwright.execution.native.isolation import Crash, Timeout, isolated
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import Diagnostic, Error
from loopwright.ir.interfaces import Access, Loop
from loopwright.ir.locations import Location
from loopwright.ir.types import Type, is_memref

SECONDS = 120
"""How long BEFORE may run. AFTER gets ten times as long as BEFORE took, and ten seconds more."""
_M_PERTURB, _FILL = -6, 0xA5


def run_both(before: func.Func, after: func.Func, trial: Trial, tolerant: bool) -> tuple[Outcome, Outcome]:
    start = time.monotonic()
    old = _run(before, trial, tolerant, SECONDS)
    if old.ending not in (outcomes.RETURNED, outcomes.ASSERTED):
        return old, Outcome()
    return old, _run(after, trial, tolerant, 10 * round(time.monotonic() - start) + 10)


def _run(function: func.Func, trial: Trial, tolerant: bool, seconds: int) -> Outcome:
    try:
        outcome = isolated(partial(_observe, function, trial, tolerant), seconds)
    except (Crash, Timeout) as error:
        ending = outcomes.UNDEFINED if isinstance(error, Crash) else outcomes.EXHAUSTED
        return Outcome(ending, finding(error.diagnostic.message, function.loc))
    for label, output in outcome.outputs.items():
        output.writers = partial(_possible_writers, function, label)
    return outcome


def _observe(function: func.Func, trial: Trial, tolerant: bool) -> Outcome:
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_PERTURB, _FILL)  # so that unwritten memory is the same on both sides, and is not zero
    outcome, printed = Outcome(), io.StringIO()
    try:
        with redirect_stdout(printed):
            _execute(function, trial, tolerant, outcome)
    except Error as error:
        is_assertion = error.diagnostic.message.startswith("assertion failed")
        outcome.ending = outcomes.ASSERTED if is_assertion else outcomes.UNSUPPORTED
        outcome.problem = finding(error.diagnostic.message)
    outcome.events += [Event("prints {}", [word]) for word in re.findall(r"[^\s(),]+", printed.getvalue())]
    return outcome


def _execute(function: func.Func, trial: Trial, tolerant: bool, outcome: Outcome) -> None:
    from loopwright.execution.native.jit import compile  # slow to import, and most checks do without

    module, type = harness(function, tolerant), function.function_type
    externals = standins(declarations_in(module), outcome.events.append, tolerant)
    library = compile(module, opt=0, threads=1, externals=externals, entries=[ENTRY], cache=False)
    arguments = trial.arguments(type.inputs)
    returned = getattr(library, ENTRY)(*arguments)
    kept = variables(module)
    values = returned if len(type.results) + len(kept) > 1 else [returned]
    labels = [f"result #{k}" for k in range(len(type.results))] + [f"@{op.symbol_name}" for op in kept]
    seen = list(zip(labels, values, [*type.results, *(op.type for op in kept)]))
    seen += [(f"%arg{k}", *pair) for k, pair in enumerate(zip(arguments, type.inputs)) if is_memref(pair[1])]
    outcome.outputs = {label: Output(np.asarray(value), _element(type)) for label, value, type in seen}
    digest = int(outcome.outputs.pop(f"@{TRACE}").values)
    outcome.events.append(Event("has called external functions on scalars, with the checksum {}", [digest]))


def _element(type: Type) -> Type:
    return getattr(type, "element").scalar if is_memref(type) else type.scalar  # noqa: B009


def _possible_writers(function: func.Func, label: str, index: int) -> Sequence[Location]:
    """Native code keeps no record of who wrote what, so these are all ops that may write to the buffer."""
    if label.startswith("result"):
        return result_writers(function, int(label.rpartition("#")[2]))
    memory = Memory()
    buffer = label[1:] if label.startswith("@") else function.body.entry.args[int(label.removeprefix("%arg"))]
    touches = [touch for op in function.children() for touch in memory.touches(op)]
    writers = [op for op, target, writes in touches if writes and buffer in memory.roots(target)]
    return [op.loc for op in dict.fromkeys(writers)]


def static_race(before: func.Func, after: func.Func) -> Diagnostic | None:
    """A race that the legality oracle finds in AFTER, if it finds none in BEFORE."""
    found = _first_race(after)
    return found if found and not _first_race(before) else None


def _first_race(function: func.Func) -> Diagnostic | None:
    assert function.parent_op is not None
    oracle = Oracle()
    for loop in function.parent_op.find(Loop):
        for dimension in range(len(loop.induction_variables) if loop.is_parallel else 0):
            verdict = oracle.parallel(loop, dimension, ignore=[loop.body.terminator])
            if isinstance(verdict, Violated) and _always_runs(verdict.source) and _always_runs(verdict.sink):
                notes = [("the other access is here", verdict.source.loc), ("in this parallel loop", loop.loc)]
                return finding(f"only AFTER has a race: {verdict}", verdict.sink.loc, notes)
    return None


def _always_runs(op: Op) -> bool:
    """Whether it is a plain access under no condition that the oracle would have to guess at."""
    plain = all(
        isinstance(holder, Loop) or holder.name in ("affine.if", "func.func", "builtin.module")
        for holder in op.ancestors()
    )
    return plain and isinstance(op, Access) and op.is_exact
