"""Questions about loops, answered by the legality oracle."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Literal, NamedTuple

from loopwright.analysis.legality import Oracle
from loopwright.analysis.verdicts import Legal, Obstacle, Verdict, describe
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import Error, LimitError
from loopwright.ir.exclusion import exclusive
from loopwright.ir.interfaces import Loop

if TYPE_CHECKING:
    from loopwright.analysis import polyhedral
    from loopwright.analysis.model import Model
    from loopwright.api.module import Module

Range = tuple[int | None, int | None]


class Dependence(NamedTuple):
    """Two ops that touch the same element, at least one of them writing. `source` runs first."""

    kind: Literal["flow", "anti", "output", "carried"]  # write then read, read then write, two writes, `iter_args`
    source: Op
    sink: Op
    buffer: Value | None  # None for a global, a carried value, or whatever unknown code can reach
    distance: tuple[Range, ...]  # least and greatest, along each loop around both; None where it has no bound
    exact: bool  # False if the conflict could only not be ruled out

    def __repr__(self) -> str:
        text = f"{self.kind} from {describe(self.source)} to {describe(self.sink)}"
        if self.distance:
            text += f", distance ({', '.join(map(_range_text, self.distance))})"
        return text if self.exact else f"possible {text}"


def _range_text(range: Range) -> str:
    least, greatest = ("" if end is None else str(end) for end in range)
    return least if least and least == greatest else f"{least}..{greatest}"


def require_attached(op: object) -> None:
    """Refuse what is not an op of a module, such as a loop that an earlier step replaced."""
    if not isinstance(op, Op):
        raise TypeError(f"expected an op, such as one of module.loops(), not {type(op).__name__}")
    if op.name == "builtin.module":
        raise TypeError("expected a function or an op in one, such as one of module.loops(), not a whole module")
    if op.parent is None:
        raise Error(f"this {op.name} is not inside a module; an earlier step may have replaced it", op.loc)


def nests(op: Op | Module) -> list[Loop]:
    """The loops in `op` that no other loop in it holds, in the order of the text."""
    found, stack = [], (op if isinstance(op, Op) else op.op).children()[::-1]
    while stack:
        inner = stack.pop()
        if isinstance(inner, Loop):
            found.append(inner)
        else:
            stack += reversed(inner.children())
    return found


@exclusive
def is_parallel(loop: Loop) -> Verdict:
    """A verdict that is true if the iterations may run at once. A false one says what stands in the way."""
    require_attached(loop)
    if not isinstance(loop, Loop):
        raise TypeError(f"expected a loop, not {loop.name}")
    oracle = Oracle()
    verdicts = (oracle.parallel(loop, dimension) for dimension in range(len(loop.induction_variables)))
    return next((verdict for verdict in verdicts if not verdict), Legal())


@exclusive
def dependences(op: Op, later: Op | None = None, *, oracle: Oracle | None = None) -> list[Dependence]:
    """The dependences inside an op, or else those from it to a `later` op of the same block.

    Raises `LimitError` if the ops are too large to analyse.
    """
    ops = [op] if later is None else [op, later]
    for given in ops:
        require_attached(given)
    if later is not None and (op.parent is not later.parent or not op.is_before(later)):
        raise Error(f"{describe(op)} does not come before {describe(later)} in the same block", op.loc)
    if later is None and op.symbol_name and op.regions and len(op.regions[0].blocks) == 1:
        ops = op.children()  # to the model, a function itself is one opaque statement
    found: dict[Dependence, None] = {}

    def collect(model: Model) -> Legal:
        ends = () if later is None else (model.within(op), model.within(later))
        found.update(dict.fromkeys(_summaries(model.dependences(*ends))))
        return Legal()

    if isinstance(verdict := (oracle or Oracle()).ask(ops, collect), Obstacle):
        if later is None and verdict.op is ops[0]:
            verdict.op = op  # the oracle names the first of the ops that it is asked about
        raise LimitError(str(verdict), op.loc)
    return list(found)


def _summaries(found: Iterable[polyhedral.Dependence]) -> Iterator[Dependence]:
    for dependence in found:
        first, second = dependence.first, dependence.second
        counters = zip(dependence.source.time[1::2], dependence.sink.time[1::2])
        shared = takewhile(lambda pair: pair[0] == pair[1], counters)
        yield Dependence(
            "carried" if isinstance(first.buffer, Op) else _KINDS[first.writes, second.writes],
            first.op,
            second.op,
            next((buffer for buffer in (first.buffer, second.buffer) if isinstance(buffer, Value)), None),
            tuple(dependence.distance(*pair) for pair in shared),
            dependence.exact,
        )


_KINDS: dict[tuple[bool, bool], Literal["flow", "anti", "output"]] = {
    (True, False): "flow",
    (False, True): "anti",
    (True, True): "output",
}
