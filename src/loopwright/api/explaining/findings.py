"""Sorting remarks by the loop nest that they concern."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from loopwright.analysis.legality import Oracle
from loopwright.analysis.trips import trip_count
from loopwright.api.queries import nests
from loopwright.ir.core import Op
from loopwright.ir.interfaces import Loop
from loopwright.ir.locations import Location
from loopwright.ir.remarks import Remark

Kind = Literal["done", "not done", "note"]
_KINDS: dict[str, Kind] = {"passed": "done", "missed": "not done", "failed": "not done", "analysis": "note"}
_ORDER = list(_KINDS.values())
_MOST_NAMED = 6
MOST_EXAMINED = 200  # nests that are asked whether their outer loop is parallel


def line_of(loc: Location) -> int:
    """The line in the source; 0 if there is none."""
    return loc.position[1] if loc.position else 0


def listed(items: Sequence[object]) -> str:
    more = len(items) - _MOST_NAMED
    return ", ".join(map(str, items[:_MOST_NAMED])) + f" and {more} more" * (more > 0)


@dataclass(frozen=True)
class Finding:
    """One decision, however often and at however many lines it was made."""

    kind: Kind
    step: str
    text: str
    suggestion: str = ""
    asked: str = ""  # the pass that was asked on a copy, if the finding is not from the optimization itself
    lines: tuple[int, ...] = ()


@dataclass(eq=False)
class Section:
    """The findings about one loop nest or, if `loop` is None, about what a function has outside its nests."""

    function: str
    line: int
    loop: Loop | None
    _lines: dict[Finding, dict[int, None]] = field(default_factory=dict, repr=False)

    def add(self, finding: Finding, line: int) -> None:
        self._lines.setdefault(finding, {})[line] = None

    @property
    def findings(self) -> list[Finding]:
        merged = (replace(finding, lines=tuple(sorted(lines))) for finding, lines in self._lines.items())
        return sorted(merged, key=lambda finding: _ORDER.index(finding.kind))

    def has(self, step: str, kind: Kind | None = None) -> bool:
        return any(finding.step == step and kind in (None, finding.kind) for finding in self._lines)

    @property
    def title(self) -> str:
        """The kind of loop, and the iterations of each loop down to the first place where the nest forks."""
        if self.loop is None:
            return "outside the loops"
        counts, level = [], [self.loop]
        while len(level) == 1:
            counts += [trip_count(level[0], dimension) for dimension in range(len(level[0].induction_variables))]
            level = nests(level[0])
        shape = " x ".join("?" if count is None else str(count) for count in counts)
        return f"{self.loop.name}, {shape} iterations" + (f" around {len(level)} nests" if level else "")


class Findings:
    """Remarks come from copies of the module, so they are matched to its nests by location."""

    def __init__(self, module: Op) -> None:
        self._nests = [Section(_function_name(loop), line_of(loop.loc), loop) for loop in nests(module)]
        self._rest: dict[str, Section] = {}
        self._homes = {_place(op.loc): section for section in self._nests if section.loop for op in section.loop.walk()}

    def sections(self) -> list[Section]:
        return sorted([*self._rest.values(), *self._nests], key=lambda section: section.line)

    def _home(self, remark: Remark) -> Section:
        if section := self._homes.get(_place(remark.loc)):
            return section
        function = remark.function or ""
        return self._rest.setdefault(function, Section(function, line_of(remark.loc), None))

    def _partner(self, remark: Remark) -> Section | None:
        """The earlier nest of a fusion."""
        return self._homes.get(str(remark.figures.get("source")))

    def record(self, remarks: Iterable[Remark]) -> None:
        for remark in remarks:
            home, other = self._home(remark), self._partner(remark)
            home.add(_finding(remark), line_of(remark.loc))
            if other and other is not home:
                text = f"into the nest at {_place(remark.loc)}" + ", which says why" * (remark.kind != "passed")
                other.add(Finding(_KINDS[remark.kind], remark.name, text), other.line)

    def record_possible_fusions(self, remarks: Iterable[Remark]) -> None:
        """Add what the fusion pass says of those pairs of nests that the optimizer did not fuse."""
        possible: dict[tuple[Section, Finding, int], list[str]] = {}
        for remark in remarks:
            home = self._home(remark) if remark.name == "fuse" else None
            other = self._partner(remark)
            if home is None or any(section.has("fuse", "done") for section in (home, other) if section):
                continue
            finding = replace(_finding(remark), asked=remark.category)
            if finding.kind == "done":
                key = home, replace(finding, kind="note", text=""), line_of(remark.loc)
                possible.setdefault(key, []).append(str(remark.figures.get("source")))
            else:
                home.add(finding, line_of(remark.loc))
        for (home, finding, line), places in possible.items():
            others = f"the nest{'s' * (len(places) > 1)} at {listed(places)}"
            home.add(replace(finding, text=f"it could be fused with {others}"), line)

    def record_serial_loops(self) -> None:
        """Name the dependence that orders each outer loop, where no other finding covers the question."""
        oracle = Oracle()
        for section in self._nests[:MOST_EXAMINED]:
            loop = section.loop
            if loop is None or loop.is_parallel or section.has("parallelize", "done") or section.has("optimize"):
                continue
            verdict = oracle.parallel(loop)
            if not verdict and not any(finding.text == str(verdict) for finding in section.findings):
                text = f"as written, the outer loop must run in order: {verdict}"
                section.add(Finding("note", "parallelize", text, getattr(verdict, "suggestion", "")), section.line)


def _place(loc: Location) -> str:
    return "{1}:{2}".format(*loc.position) if loc.position else ""


def _function_name(op: Op) -> str:
    return next(filter(None, (owner.symbol_name for owner in op.ancestors())), "")


def _finding(remark: Remark) -> Finding:
    figures = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in remark.figures.items() if key != "source")
    reason = str(remark.reason)
    text = f"{reason} ({figures})" if reason and figures else reason or figures
    if "source" in remark.figures:
        text = f"with the nest at {remark.figures['source']}: {text}"
    return Finding(_KINDS[remark.kind], remark.name, text, getattr(remark.reason, "suggestion", ""))
