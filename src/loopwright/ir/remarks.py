"""Why each transform was or was not applied. Remarks are data, rendered only on request."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from loopwright.ir.core import Op
from loopwright.ir.locations import Location

T = TypeVar("T")


class Remark:
    """One decision.

    `reason` is any object whose `str` is the cause, such as the oracle's `Violated` or `Unknown`. If it has
    a `suggestion` attribute, that says what the user could change. `figures` are sizes, depths and costs.
    """

    __slots__ = ("kind", "category", "name", "loc", "function", "reason", "figures")

    def __init__(self, kind: str, category: str, name: str, op: Op, reason: object, figures: dict[str, object]) -> None:
        self.kind = kind  # "passed", "missed", "failed" or "analysis"
        self.category = category  # the pass
        self.name = name  # the transform: "fuse", "tile" ...
        self.loc: Location = op.loc
        self.function = next(filter(None, (owner.symbol_name for owner in (op, *op.ancestors()))), None)
        self.reason, self.figures = reason, figures

    @property
    def message(self) -> str:
        figures = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in self.figures.items())
        return "; ".join(filter(None, [str(self.reason), figures]))

    def __repr__(self) -> str:
        place = "{}:{}:{}: ".format(*self.loc.position) if self.loc.position else ""
        return f"{place}[{self.kind}] {self.name}: {self.message}"


class Remarks(list[Remark]):
    """The decisions of one run, in order."""

    category = ""  # set by whoever starts a pass

    def passed(self, name: str, op: Op, reason: object = "", **figures: object) -> None:
        self.append(Remark("passed", self.category, name, op, reason, figures))

    def missed(self, name: str, op: Op, reason: object, **figures: object) -> None:
        self.append(Remark("missed", self.category, name, op, reason, figures))

    def analysis(self, name: str, op: Op, reason: object, **figures: object) -> None:
        self.append(Remark("analysis", self.category, name, op, reason, figures))

    def attempt(
        self, name: str, op: Op, transform: Callable[[], T], reason: str, *, otherwise: str = "", **figures: object
    ) -> T:
        """Run a transform, which may erase `op`, and record how it went. A false outcome is why it declined."""
        remark = Remark("passed", self.category, name, op, reason, figures)
        if not (outcome := transform()):
            remark.kind, remark.reason = "missed", otherwise or outcome
        self.append(remark)
        return outcome
