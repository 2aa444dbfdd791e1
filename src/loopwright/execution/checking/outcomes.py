"""All that can be seen of one run, and the first difference between two runs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from loopwright.dialects.values import Poison
from loopwright.execution.arguments import Array
from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.floats import format_of
from loopwright.ir.locations import UNKNOWN, Location
from loopwright.ir.types import F32, I64, ComplexType, FloatType, Type

# How a run ends.
RETURNED, ASSERTED, UNDEFINED, EXHAUSTED, UNSUPPORTED = "returned", "asserted", "undefined", "exhausted", "unsupported"


@dataclass
class Output:
    """An argument, a result or a global after the run. Elements are counted in row-major order."""

    values: Array
    element: Type
    undefined: dict[int, Poison] = field(default_factory=dict)
    writers: Callable[[int], Sequence[Location]] | None = None


class Event(NamedTuple):
    """A printed number or text, or a call of an external function."""

    action: str
    values: Sequence[Any]
    loc: Location = UNKNOWN

    def __str__(self) -> str:
        shown = ["an array" if isinstance(value, (np.ndarray, bytes)) else repr(value) for value in self.values]
        return self.action.format(", ".join(shown))


@dataclass
class Outcome:
    ending: str = RETURNED
    problem: Diagnostic | None = None  # why it did not return
    outputs: dict[str, Output] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    unordered: Diagnostic | None = None  # set if events come from different iterations of a parallel loop
    steps: int = 0
    called: set[str | None] = field(default_factory=set)


def finding(message: str, loc: Location = UNKNOWN, notes: Sequence[tuple[str, Location]] = ()) -> Diagnostic:
    diagnostic = Diagnostic("error", message, loc)
    diagnostic.notes += [Diagnostic("note", *note) for note in notes]
    return diagnostic


def first_difference(before: Outcome, after: Outcome, tolerant: bool) -> Diagnostic | None:
    """How `after` fails to do what `before` does, which returned or failed an assertion."""
    if after.problem is not None and after.ending != before.ending:
        kind = "has undefined behaviour" if after.ending == UNDEFINED else "stops"
        notes = [(note.message, note.loc) for note in after.problem.notes]
        return finding(f"only AFTER {kind}: {after.problem.message}", after.problem.loc, notes)
    if before.problem is not None and after.problem is None:
        return finding(f"only BEFORE stops: {before.problem.message}", before.problem.loc)
    for label, output in before.outputs.items():
        if label in after.outputs and (found := _output_difference(label, output, after.outputs[label], tolerant)):
            return found
    if before.unordered is None:
        return _event_difference(before.events, after.events, tolerant) or after.unordered
    return _event_difference(sorted(before.events, key=_sort_key), sorted(after.events, key=_sort_key), tolerant)


def _sort_key(event: Event) -> tuple[str, list[bytes]]:
    return event.action, [repr(value).encode() if np.isscalar(value) else value.tobytes() for value in event.values]


def unequal(before: Array, after: Array, element: Type, tolerant: bool) -> Array:
    """Where two arrays differ. Zeros have signs, but one NaN is as good as another.

    If `tolerant`, floats need to agree only in about half of their digits, measured against the largest of them.
    """
    part = element.element if isinstance(element, ComplexType) else element
    if not isinstance(part, FloatType) or not np.can_cast(before.dtype, complex):
        return np.asarray(before != after)
    if np.iscomplexobj(before):
        return unequal(before.real, after.real, part, tolerant) | unequal(before.imag, after.imag, part, tolerant)
    with np.errstate(all="ignore"):
        a, b = before.astype(float), after.astype(float)
        if tolerant:
            scale = np.abs(a[np.isfinite(a)]).max(initial=1.0)
            same = (a == b) | (np.abs(a - b) <= scale * math.ldexp(1, -(format_of(part).precision // 2)))
        else:
            same = (a == b) & (np.signbit(a) == np.signbit(b))
    return np.asarray(~(same | (np.isnan(a) & np.isnan(b))))


def _output_difference(label: str, before: Output, after: Output, tolerant: bool) -> Diagnostic | None:
    shape = before.values.shape
    if shape != after.values.shape:
        return finding(f"{label} has shape {list(shape)} in BEFORE and {list(after.values.shape)} in AFTER")
    wrong = unequal(before.values, after.values, before.element, tolerant).ravel().copy()
    wrong[list(after.undefined)] = True
    wrong[list(before.undefined)] = False
    if not wrong.any():
        return None
    index, poison = int(wrong.argmax()), after.undefined.get(int(wrong.argmax()))
    place = label + (str(list(map(int, np.unravel_index(index, shape)))) if shape else "")
    new = _show(after.values.flat[index]) if poison is None else "undefined"
    extent = f" ({wrong.sum()} of {wrong.size} elements differ)" if shape else ""
    notes = _writer_notes("BEFORE", before, index) + _writer_notes("AFTER", after, index)
    if poison is not None:
        notes.append((f"in AFTER: {poison.reason}", poison.loc))
    return finding(f"{place} is {_show(before.values.flat[index])} in BEFORE and {new} in AFTER{extent}", notes=notes)


def _show(element: Any) -> str:
    return str(int.from_bytes(element.tobytes(), "little", signed=True) if isinstance(element, np.void) else element)


def _writer_notes(side: str, output: Output, index: int) -> list[tuple[str, Location]]:
    if output.writers is None:
        return []
    writers = output.writers(index)
    verb = "wrote" if len(writers) == 1 else "may have written"
    return [(f"{side} {verb} it here", loc) for loc in writers] or [(f"{side} never wrote it", UNKNOWN)]


def _event_difference(before: Sequence[Event], after: Sequence[Event], tolerant: bool) -> Diagnostic | None:
    for number, (old, new) in enumerate(zip_longest(before, after), 1):
        if old is None or new is None or not _same_event(old, new, tolerant):
            sides = {"BEFORE": old, "AFTER": new}
            story = ", and ".join(f"{side} {event or 'has ended'}" for side, event in sides.items())
            notes = [(f"in {side}, here", event.loc) for side, event in sides.items() if event and event.loc.position]
            return finding(f"at print or external call number {number}, {story}", notes=notes)
    return None


def _same_event(old: Event, new: Event, tolerant: bool) -> bool:
    if old.action != new.action or len(old.values) != len(new.values):
        return False
    for a, b in zip(old.values, new.values):
        if isinstance(a, (int, str, bytes)) or isinstance(b, (int, str, bytes)):
            if type(a) is np.ndarray or type(b) is np.ndarray or a != b:
                return False
            continue
        a, b = np.asarray(a), np.asarray(b)
        if a.shape != b.shape or unequal(a, b, I64 if a.dtype.kind in "iub" else F32, tolerant).any():
            return False
    return True
