"""The worklist driver: erases dead ops, folds and applies rules until nothing changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

from loopwright.dialects import constants
from loopwright.ir.builder import Builder, Listener
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.effects import is_dead
from loopwright.ir.locations import UNKNOWN
from loopwright.ir.registry import DIALECTS
from loopwright.ir.remarks import Remarks
from loopwright.ir.rules import Rule, RuleSet, canonical
from loopwright.ir.traits import Traits
from loopwright.transforms.regions import erase_unreachable_blocks, simplify_regions

RegionLevel = Literal["disabled", "normal", "aggressive"]
NO_LIMIT = -1

_PARENT_VISITS = 16
"""How often, in one sweep, an edit brings an enclosing op back. Each visit may cost as much as the op is large."""

_VISITS_PER_OP = 1000
"""A sweep ends after this many visits for each op that it began with, so that rules that undo each other stop."""


def canonicalize(
    op: Op,
    *,
    top_down: bool = True,
    regions: RegionLevel = "normal",
    max_iterations: int = 10,
    max_rewrites: int = NO_LIMIT,
    wanted: Callable[[Rule], bool] | None = None,
    remarks: Remarks | None = None,
) -> bool:
    """Simplify everything inside `op`. Returns whether a fixed point was reached."""
    driver = _Driver(op, canonical, wanted)
    return driver.run(top_down, regions, max_iterations, max_rewrites, Remarks() if remarks is None else remarks)


def apply_rules(op: Op, rules: RuleSet, *, top_down: bool = False, fold: bool = True) -> bool:
    """Like `canonicalize` with other rules. Without `fold`, constants stay where they are and nothing is folded."""
    return _Driver(op, rules, None, fold).run(top_down, "normal", 10, NO_LIMIT, Remarks())


def may_be_isolated(op: Op) -> bool:
    """Whether values from outside must not be brought into the op's regions."""
    return bool(op.traits & (Traits.ISOLATED | Traits.UNREGISTERED))


@cache
def _load_rules(dialect: str) -> None:
    package = DIALECTS.get(dialect)
    if package and hasattr(import_module(package), "__path__") and find_spec(f"{package}.rules"):
        import_module(f"{package}.rules")


class ConstantPool:
    """Keeps one copy of each constant, at the start of the nearest isolated op."""

    def __init__(self, listener: Listener | None = None) -> None:
        self.listener = listener
        self.homes: dict[Block, Block] = {}
        self.known: dict[tuple[object, ...], Op] = {}
        self.members: set[Op] = set()

    def add(self, op: Op) -> Value:
        """Hoist a constant, or replace it by an equal one and erase it. Returns the one that stays."""
        home = self.homes.get(op.block) or self._home(op.block)
        result = op.results[0]
        kept = self.known.setdefault((home, op.name, op.attrs.get("value"), result.type), op)
        if kept is not op:
            Builder.before(op, self.listener).replace(op, kept.results)
            kept.loc = UNKNOWN  # it now stands for several places
            return kept.results[0]
        if op.parent is not home or not (op.prev is None or op.prev in self.members):
            home.insert(op.detach(), home.first)
            op.loc = UNKNOWN
        self.members.add(op)
        return result

    def _home(self, block: Block) -> Block:
        climbed = [block]
        while block not in self.homes:
            owner = block.parent_op
            assert owner is not None and block.parent is not None
            if owner.parent is None or may_be_isolated(owner):
                self.homes[block] = block.parent.entry
            else:
                climbed.append(block := owner.parent)
        self.homes.update(dict.fromkeys(climbed, self.homes[block]))
        return self.homes[block]


class _Driver(Listener):
    """Visits ops in the order that mlir-opt does, since the order decides which of two rules wins."""

    def __init__(self, root: Op, rules: RuleSet, wanted: Callable[[Rule], bool] | None, folds: bool = True) -> None:
        self.root, self.rules, self.wanted, self.folds = root, rules, wanted, folds
        self.worklist: dict[Op, None] = {}  # a stack without duplicates
        self.parent_visits: dict[Op, int] = {}
        self.kinds: set[type[Op]] = set()
        self.build = Builder(Block(), listener=self)

    def run(self, top_down: bool, level: RegionLevel, max_iterations: int, max_rewrites: int, remarks: Remarks) -> bool:
        iteration = 0
        while max_iterations == NO_LIMIT or iteration < max_iterations:
            iteration += 1
            changed = self._seed(top_down)
            changed |= self._sweep(max_rewrites)
            if level != "disabled":
                changed |= simplify_regions(self.root, remarks if level == "aggressive" else None)
            if not changed:
                return True
        return False

    def _seed(self, top_down: bool) -> bool:
        """Fill the worklist. Returns whether blocks were erased: in unreachable code an op may use its own result."""
        self.worklist, self.parent_visits = {}, {}
        pool = ConstantPool()
        ops = list(self.root.walk()) if top_down else self.root.walk_post()
        erased = [erase_unreachable_blocks(region) for op in ops if op.regions for region in op.regions]
        self._meet(ops)
        queued = []
        for op in ops:
            if op.traits & Traits.CONSTANT and self.folds and op.parent is not None:
                pool.add(op)
            if op.parent is not None and op is not self.root:
                queued.append(op)
        self.worklist = dict.fromkeys(reversed(queued) if top_down else queued)
        return any(erased)

    def _meet(self, ops: Iterable[Op]) -> None:
        """Load the rules of each dialect that appears."""
        for kind in dict.fromkeys(map(type, ops)):
            if kind not in self.kinds and self.rules is canonical:
                self.kinds.add(kind)
                _load_rules(kind.name.partition(".")[0])

    def _sweep(self, max_rewrites: int) -> bool:
        worklist, build = self.worklist, self.build
        changed, rewrites = False, 0
        for _ in range(_VISITS_PER_OP * len(worklist)):
            if not worklist or rewrites == max_rewrites:
                break
            op = worklist.popitem()[0]
            if op.parent is None:
                continue
            build.block, build.anchor, build.loc = op.parent, op, op.loc
            if is_dead(op):
                build.erase(op)
                changed = True
                continue
            if self.folds and not op.traits & Traits.CONSTANT:
                changed |= self._fold(op)
            if op.parent is not None and self._rewrite(op):
                changed = True
                rewrites += 1
        return changed

    def _fold(self, op: Op) -> bool:
        folded = constants.fold(op)
        if folded is True:
            self.changed(op)
            return True
        if not folded or folded[0] in op.results:  # only in a graph region can an op fold to itself
            return False
        values = [
            item if isinstance(item, Value) else constants.materialize(self.build, item, result.type, op)
            for item, result in zip(folded, op.results)
        ]
        self.build.replace(op, values)
        return True

    def _rewrite(self, op: Op) -> bool:
        for rule in self.rules.for_kind(type(op)):
            if self.wanted and not self.wanted(rule):
                continue
            outcome = rule(op, self.build)
            if outcome is None or outcome is False:
                continue
            if outcome is not True:
                self.build.replace(op, [outcome] if isinstance(outcome, Value) else outcome)
            elif op.parent is not None:
                self.changed(op)
            return True
        return False

    def inserted(self, op: Op) -> None:
        if op.regions:
            ops = op.walk_post()
            self._meet(ops)
            self.worklist.update(dict.fromkeys(ops))
        elif type(op) not in self.kinds:
            self._meet((op,))
        self.changed(op)

    def changed(self, op: Op) -> None:
        parents = self._parents_inside_root(op)
        if parents is None:
            return
        self.worklist[op] = None
        for parent in parents:
            if parent not in self.worklist:
                self.parent_visits[parent] = self.parent_visits.get(parent, 0) + 1
                self.worklist[parent] = None

    def _parents_inside_root(self, op: Op) -> list[Op] | None:
        """The enclosing ops that are worth another visit; None if `op` is outside the root."""
        parents: list[Op] = []
        parent = op.parent_op
        while parent is not self.root:
            if parent is None:
                return None
            if self.parent_visits.get(parent, 0) >= _PARENT_VISITS:
                break
            parents.append(parent)
            parent = parent.parent_op
        return parents

    def erasing(self, op: Op) -> None:
        for erased in op.walk_post() if op.regions else (op,):
            for operand in erased.operands:
                # With at most one other user, the definition may now be dead or match a rule.
                if len(operand.users) <= 2 and isinstance(operand.owner, Op):
                    self.changed(operand.owner)
