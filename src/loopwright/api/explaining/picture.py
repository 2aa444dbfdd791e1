"""The dependences between the nests, calls and copies of a block, laid out as a column of boxes joined by arcs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

from loopwright.analysis.legality import Oracle
from loopwright.analysis.nests import Nests
from loopwright.analysis.verdicts import describe
from loopwright.api.display import shortened
from loopwright.api.explaining.findings import line_of
from loopwright.api.queries import Dependence, dependences
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import LimitError
from loopwright.ir.interfaces import Loop
from loopwright.ir.locations import Source, SourceLoc
from loopwright.ir.traits import Effects

MOST_PICTURES = 12
MOST_BOXES = 16
_BOX_WIDTH, _BOX_HEIGHT, _ROW, _BULGE = 290, 32, 58, 72  # pixels
_LONGEST_TITLE, _LONGEST_LABEL = 36, 16  # characters
_NAME = r"%[\w$.-]+"


@dataclass
class Box:
    title: str
    line: int
    is_loop: bool
    row: int
    width, height = _BOX_WIDTH, _BOX_HEIGHT

    @property
    def top(self) -> int:
        return self.row * _ROW + 2

    @property
    def label(self) -> str:
        return shortened(f"{self.line}: {self.title}", _LONGEST_TITLE)


@dataclass
class Arc:
    source: Box
    sink: Box
    style: str  # "flow" if values pass along it, "order" for other dependences, "possible" if none is certain
    buffers: str
    details: list[str]

    @property
    def label(self) -> str:
        return shortened(self.buffers, _LONGEST_LABEL)

    @property
    def apex(self) -> tuple[int, int]:
        bulge = round(_BULGE * (self.sink.row - self.source.row) ** 0.65)  # the longest arc must fit beside the boxes
        return _BOX_WIDTH + bulge, (self.source.top + self.sink.top + _BOX_HEIGHT) // 2

    @property
    def path(self) -> str:
        """It leaves from the lower half of one box and arrives at the upper half of the other."""
        start, end = self.source.top + _BOX_HEIGHT * 3 // 4, self.sink.top + _BOX_HEIGHT // 4
        control = _BOX_WIDTH + (self.apex[0] - _BOX_WIDTH) * 4 // 3
        return f"M{_BOX_WIDTH + 1} {start}C{control} {start} {control} {end} {_BOX_WIDTH + 3} {end}"


@dataclass
class Picture:
    caption: str
    boxes: list[Box]
    arcs: list[Arc]

    @property
    def size(self) -> tuple[int, int]:
        width = max((arc.apex[0] for arc in self.arcs), default=_BOX_WIDTH) + _BULGE
        return width, self.boxes[-1].top + _BOX_HEIGHT + 2


def pictures(module: Op, source: Source) -> list[Picture]:
    """One for each block that has a loop nest and another nest, a call or a copy."""
    oracle = Oracle()
    return [_picture(ops, source, oracle) for ops in islice(_groups(module), MOST_PICTURES)]


def _groups(module: Op) -> Iterator[list[Op]]:
    for holder in module.walk():
        for block in (block for region in holder.regions for block in region.blocks):
            ops = [op for op in block if isinstance(op, Loop) or _is_step(op)]
            if len(ops) > 1 and any(isinstance(op, Loop) for op in ops):
                yield ops


def _is_step(op: Op) -> bool:
    """Whether an op that is no loop gets a box: a call, an unknown op or a copy."""
    return op.name == "memref.copy" or bool(op.effects & Effects.OPAQUE and not op.symbol_name)


def _picture(ops: Sequence[Op], source: Source, oracle: Oracle) -> Picture:
    boxes = {op: Box(_title(op), line_of(op.loc), isinstance(op, Loop), row) for row, op in enumerate(ops[:MOST_BOXES])}
    arcs, summaries = [], Nests(oracle.memory)
    for first, second in combinations(boxes, 2):
        if not any(summaries[first].conflicts(summaries[second], oracle.memory)):
            continue
        try:
            if found := dependences(first, second, oracle=oracle):
                arcs.append(_arc(boxes[first], boxes[second], found, source))
        except LimitError:
            arcs.append(Arc(boxes[first], boxes[second], "possible", "", ["too large to analyse"]))
    holder = ops[0].parent_op
    assert holder is not None
    caption = f"In @{holder.symbol_name}" if holder.symbol_name else f"In one run of {describe(holder)}"
    if len(ops) > MOST_BOXES:
        caption += f": the first {MOST_BOXES} of {len(ops)}"
    return Picture(caption, list(boxes.values()), _without_implied(arcs))


def _without_implied(arcs: Sequence[Arc]) -> list[Arc]:
    """An arc adds nothing to two on the same buffers that reach its end through another box, unless it says more."""
    styles = {(arc.source.row, arc.sink.row, arc.buffers): arc.style for arc in arcs}

    def is_implied(arc: Arc) -> bool:
        first, last = arc.source.row, arc.sink.row
        enough = {"flow", "order", "possible"} if arc.style == "possible" else {arc.style}
        return any(
            {styles.get((first, row, arc.buffers)), styles.get((row, last, arc.buffers))} <= enough
            for row in range(first + 1, last)
        )

    return [arc for arc in arcs if not is_implied(arc)]


def _title(op: Op) -> str:
    return describe(op).removeprefix("the ").rpartition(" at ")[0]


def _arc(first: Box, second: Box, found: Sequence[Dependence], source: Source) -> Arc:
    certain = [dependence for dependence in found if dependence.exact]
    style = "flow" if any(dependence.kind == "flow" for dependence in certain) else "order" if certain else "possible"
    names = dict.fromkeys(_name(d.buffer, source) for d in certain or found if d.buffer is not None)
    return Arc(first, second, style, " ".join(filter(None, names)), [repr(dependence) for dependence in found[:12]])


def _name(value: Value, source: Source) -> str:
    """What the source calls a value. The IR keeps no names, but each is at or just before its value's location."""
    if not isinstance(value.loc, SourceLoc):
        return ""
    line, column = source.position(value.loc.offset)
    text = source.line(line)
    if value.op is None:
        found = re.match(f"({_NAME})", text[column - 1 :])
    else:
        found = re.search(rf"({_NAME})\s*=\s*$", text[: column - 1])
    return found[1] if found else ""
