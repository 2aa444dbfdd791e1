"""What a check found."""

from __future__ import annotations

import html
from dataclasses import dataclass, field

from loopwright.ir.diagnostics import Diagnostic

AGREE, DIFFER, CANNOT_TELL = 0, 1, 2


@dataclass
class Difference:
    """A function, a line about each of its inputs, and what differs on them."""

    function: str
    inputs: list[str]
    finding: Diagnostic

    def __str__(self) -> str:
        heading = f"@{self.function} differs" + (" on these inputs:" if self.inputs else ":")
        return "\n".join([heading, *(f"  {line}" for line in self.inputs), str(self.finding)])


@dataclass(repr=False)
class Verdict:
    """True if the programs agreed on every input that was tried, and no function went untested."""

    tested: dict[str, int] = field(default_factory=dict)  # the number of inputs on which each function agreed
    untested: list[Diagnostic] = field(default_factory=list)
    difference: Difference | None = None
    remarks: list[str] = field(default_factory=list)

    @property
    def status(self) -> int:
        """`AGREE`, `DIFFER` or `CANNOT_TELL`: the exit status of `loopwright check`."""
        return DIFFER if self.difference else CANNOT_TELL if self.untested or not self.tested else AGREE

    @property
    def inputs(self) -> int:
        return sum(self.tested.values())

    def __bool__(self) -> bool:
        return self.status == AGREE

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<pre style="font-family: monospace">{html.escape(str(self))}</pre>'

    def __str__(self) -> str:
        if self.difference:
            return str(self.difference)
        counts = ", ".join(f"@{name} on {count}" for name, count in self.tested.items())
        agreement = f"no difference found: tested on {self.inputs} input{'s' * (self.inputs != 1)} ({counts})"
        lines = [*map(str, self.untested), *self.remarks]
        if self.status == CANNOT_TELL:
            lines.append("cannot tell whether the programs agree" + "; in the other functions:" * bool(self.tested))
        return "\n".join([*lines, agreement] if self.tested else lines)
