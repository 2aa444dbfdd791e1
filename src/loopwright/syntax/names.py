"""The names that values and blocks get in printed text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from loopwright.ir import limits
from loopwright.ir.attributes import parts
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.locations import Location, NameLoc
from loopwright.syntax.literals import encode
from loopwright.syntax.options import PrintOptions

_Counters = tuple[int, int, int]


class _ValueNames(dict[Value, str]):
    def __missing__(self, value: Value) -> str:
        return "<<UNKNOWN SSA VALUE>>"


def _identifier(name: str) -> str:
    if name.isascii() and name.isidentifier():
        return name
    text = re.sub(rb"[^\w$.-]", lambda byte: b"%X" % byte[0][0], encode(name).replace(b" ", b"_")).decode()
    return f"_{text}" if name[0].isdigit() else text


def _first_name(location: Location) -> str | None:
    if isinstance(location, NameLoc):
        return location.name
    return next(filter(None, (_first_name(part) for part in parts(location) if isinstance(part, Location))), None)


class Names:
    """A region is numbered as a whole before those in it, each of which goes on from the same numbers."""

    def __init__(self, root: Op, options: PrintOptions) -> None:
        self.values: dict[Value, str] = _ValueNames()
        self.blocks: dict[Block, str] = {}
        self.groups: dict[Op, str] = {}  # what precedes the `=` of an op with several results
        self.ids: dict[Op, str] = {}  # of ops without results, when users are printed
        self._options = options
        self._next_value = self._next_argument = self._next_suffix = 0
        self._taken: dict[str, None] = {}  # in order, so that those of the innermost region are the last
        self._name_all(root)

    def _name_all(self, root: Op) -> None:
        is_unique = self._options.unique_ssa_ids or self._options.generic
        self._name_op(root)
        pending: list[tuple[Region, _Counters, int, int]] = [(r, (0, 0, 0), len(self._taken), 1) for r in root.regions]
        while pending:
            region, counters, taken, depth = pending.pop()
            if depth > limits.SHALLOW:
                limits.check_depth(depth, limits.MAX_NESTING + 1, "regions", root.loc)
            if not is_unique:
                self._next_value, self._next_argument, self._next_suffix = counters
            while len(self._taken) > taken:
                self._taken.popitem()
            nested = self._name_region(region)
            counters = self._next_value, self._next_argument, self._next_suffix
            pending += [(inner, counters, len(self._taken), depth + 1) for inner in nested]

    def _name_region(self, region: Region) -> list[Region]:
        """Name what a region defines, and return the regions directly in it."""
        nested: list[Region] = []
        values, name = self.values, self._name
        uses_hints = not self._options.generic and not self._options.nameloc_as_prefix
        for position, block in enumerate(region.blocks):
            self.blocks[block] = f"^bb{position}"
            for argument in block.args:
                hint = None
                if not position:
                    hint = f"arg{self._next_argument}"
                    self._next_argument += 1
                values[argument] = name(self._preferred(hint, argument.loc))
            op = block.first
            while op is not None:
                if len(op.results) == 1 and uses_hints:
                    hints = op.result_names()
                    values[op.results[0]] = name(hints[0] if hints else None)
                else:
                    self._name_op(op)
                if op.regions:
                    nested += op.regions
                op = op.next
        return nested

    def _name_op(self, op: Op) -> None:
        results, options = op.results, self._options
        if not results:
            if options.value_users:
                self.ids[op] = self._name(None)
            return
        hints: Sequence[str | None] = () if options.generic else op.result_names()
        if options.nameloc_as_prefix:
            hints = [hint and self._preferred(hint, op.loc) for hint in hints] or [self._preferred(None, op.loc)]
        starts = [0, *(position for position, hint in enumerate(hints) if position and hint is not None)]
        groups = []
        for start, end in zip(starts, [*starts[1:], len(results)]):
            name, is_single = self._name(hints[start] if hints else None), end - start == 1
            groups.append(name if is_single else f"{name}:{end - start}")
            for number, result in enumerate(results[start:end]):
                self.values[result] = name if is_single else f"{name}#{number}"
        self.groups[op] = ", ".join(groups)

    def _preferred(self, hint: str | None, location: Location) -> str | None:
        return _first_name(location) or hint if self._options.nameloc_as_prefix else hint

    def _name(self, hint: str | None) -> str:
        if not hint:
            self._next_value += 1
            return f"%{self._next_value - 1}"
        name = stem = _identifier(hint)
        while name in self._taken:
            name = f"{stem}_{self._next_suffix}"
            self._next_suffix += 1
        self._taken[name] = None
        return f"%{name}"
