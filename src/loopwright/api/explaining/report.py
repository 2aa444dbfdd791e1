"""An explanation, as text and as a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from loopwright.api.display import printable, render, shortened
from loopwright.api.explaining.findings import Finding, Section, line_of, listed
from loopwright.api.explaining.listing import listing
from loopwright.api.explaining.picture import pictures
from loopwright.api.module import Module
from loopwright.ir.core import Op
from loopwright.ir.locations import Source


class Row(NamedTuple):
    """A line of the text form. `label` is the kind of a finding, or "try" before a suggestion."""

    label: str
    text: str


@dataclass(repr=False)
class Explanation:
    """What an optimization did to each loop nest. `sections` has the findings, and `optimized` the result."""

    source: Source
    settings: str
    original: Op
    optimized: Module
    sections: list[Section]

    @property
    def summary(self) -> str:
        nests = [section for section in self.sections if section.loop]
        steps = Counter(
            step for nest in nests for step in dict.fromkeys(f.step for f in nest.findings if f.kind == "done")
        )
        done = ", ".join(f"{step} in {count}" for step, count in steps.items())
        return f"{len(nests)} loop nest{'s' * (len(nests) != 1)}" + (f"; {done}" if done else "")

    def rows(self, section: Section) -> Iterator[Row]:
        """The findings of a section, each followed by what the user could change."""
        findings = section.findings
        if not findings:
            yield Row("note", "no decision was recorded for this nest")
        for finding in findings:
            yield Row(finding.kind, _sentence(finding, section))
            if finding.suggestion:
                yield Row("try", finding.suggestion)

    def paragraphs(self) -> Iterator[tuple[str, list[Row]]]:
        """The heading and the rows of each part of the text form, safe to write to a terminal."""
        yield printable(f"{self.source.name} with {self.settings}: {self.summary}"), []
        for section in self.sections:
            owner = f" in @{section.function}" if section.function else ""
            heading = printable(f"{self.source.name}:{section.line}: {section.title}{owner}")
            yield heading, [row._replace(text=printable(row.text)) for row in self.rows(section)]

    def __repr__(self) -> str:
        return "\n\n".join(
            "\n".join([heading, *(f"  {row.label:>8}  {row.text}" for row in rows)])
            for heading, rows in self.paragraphs()
        )

    def html(self, timing: Sequence[tuple[str, str]] = ()) -> str:
        """One page that needs no other file. `timing` has a label and a value for each measured figure."""
        return render(
            "page.html",
            report=self,
            timing=timing,
            source=map(shortened, self.source.text.removesuffix("\n").split("\n")),
            nest_at={line_of(op.loc): s.line for s in self.sections if s.loop for op in s.loop.walk()},
            optimized=listing(self.optimized.op),
            pictures=pictures(self.original, self.source),
        )

    def _repr_html_(self) -> str:
        return render("explanation.html", report=self)


def _sentence(finding: Finding, section: Section) -> str:
    asides = [f"{finding.asked}, asked on a copy"] if finding.asked else []
    if finding.lines != (section.line,):
        asides.append(f"line{'s' * (len(finding.lines) > 1)} {listed(finding.lines)}")
    step = f"{finding.step} [{'; '.join(asides)}]" if asides else finding.step
    return f"{step}: {finding.text}" if finding.text else step
