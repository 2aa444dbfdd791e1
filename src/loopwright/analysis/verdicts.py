"""The oracle's answers. An obstacle's text is the reason that the user reads."""

from __future__ import annotations

from loopwright.ir.attributes import SymbolRefAttr
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Loop
from loopwright.ir.traits import Traits


def describe(op: Op) -> str:
    callee = op.attrs.get("callee")
    what = f"the call to @{callee.name}" if isinstance(callee, SymbolRefAttr) else f"the {op.name}"
    position = op.loc.position
    return f"{what} at {position[1]}:{position[2]}" if position else what


class Legal:
    """The proof that a transform asks for. The only verdict that is true."""

    def __repr__(self) -> str:
        return "legal"


class Obstacle:
    """Why a transform may not be applied."""

    op: Op
    suggestion = ""

    def __bool__(self) -> bool:
        return False


class Violated(Obstacle):
    """Two accesses to one element, with a pair of iterations whose order the transform would change."""

    def __init__(
        self, source: Op, sink: Op, source_iteration: tuple[int, ...], sink_iteration: tuple[int, ...]
    ) -> None:
        self.source, self.sink, self.op = source, sink, sink
        self.source_iteration, self.sink_iteration = source_iteration, sink_iteration

    def __repr__(self) -> str:
        first, second = (
            describe(op) + (f" in iteration ({', '.join(map(str, iteration))})" if iteration else "")
            for op, iteration in ((self.source, self.source_iteration), (self.sink, self.sink_iteration))
        )
        is_carried = self.source.traits & Traits.TERMINATOR or isinstance(self.source, Loop)
        shared = "needs the value that is carried on" if is_carried else "touches the same element"
        return f"{first} must run before {second}, which {shared}"


class Unknown(Obstacle):
    """The op, or the exhausted budget, that keeps the oracle from telling."""

    def __init__(self, op: Op, why: str, suggestion: str = "") -> None:
        self.op, self.why, self.suggestion = op, why, suggestion

    def __repr__(self) -> str:
        return f"{describe(self.op)} {self.why}"


Verdict = Legal | Violated | Unknown
