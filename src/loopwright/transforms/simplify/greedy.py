"""The worklist driver: erases dead ops, folds and applies rules until nothing changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

from loopwright.dialects import constants
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.builder import Builder, Listener
from loopwright.ir.core import Block, Op, Value
from loopwright.ir.effects import is_dead, is_removable
from loopwright.ir.registry import DIALECTS
from loopwright.ir.remarks import Remarks
from loopwright.ir.rules import Rule, RuleSet, canonical
from loopwright.ir.traits import Traits
from loopwright.transforms.simplify.constant_pool import ConstantPool
from loopwright.transforms.simplify.regions import erase_unreachable_blocks, simplify_regions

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


@cache
def _load_rules(dialect: str) -> None:
    package = DIALECTS.get(dialect)
    if package and hasattr(import_module(package), "__path__") and find_spec(f"{package}.rules"):
        import_module(f"{package}.rules")


class _Driver(Listener):
    """Visits ops in the order that mlir-opt does, since the order decides which of two rules wins."""

    def __init__(self, root: Op, rules: RuleSet, wanted: Callable[[Rule], bool] | None, folds: bool = True) -> None:
        self.root, self.rules, self.wanted, self.folds = root, rules, wanted, folds
        self.worklist: dict[Op, None] = {}  # a stack without duplicates
        self.parent_visits: dict[Op, int] = {}
        self.quiet_blocks: set[Block] = set()  # an edit in one of these brings no enclosing op back
        self.witnesses: dict[Op, Op] = {}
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
        ops = list(self.root.walk()) if top_down else self.root.walk_post()
        erased = [erase_unreachable_blocks(region) for op in ops if op.regions for region in op.regions]
        self._meet(ops)
        if self.folds:
            ConstantPool().add([op for op in ops if op.traits & Traits.CONSTANT and op.parent is not None])
        queued = [op for op in ops if op.parent is not None and op is not self.root]
        self.worklist = dict.fromkeys(reversed(queued) if top_down else queued)
        self.parent_visits, self.witnesses = {}, {}
        self.quiet_blocks = {block for region in self.root.regions for block in region.blocks}
        return any(erased)

    def _meet(self, ops: Iterable[Op]) -> None:
        """Load the rules of each dialect that appears."""
        for kind, name in {type(op): op.name for op in ops}.items():
            if kind not in self.kinds and self.rules is canonical:
                _load_rules(name.partition(".")[0])
            self.kinds.add(kind)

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
            if not (op.results and op.results[0].users) and self._is_dead(op):
                build.erase(op)
                changed = True
                continue
            if self.folds and not op.traits & Traits.CONSTANT:
                changed |= self._fold(op)
            if op.parent is not None and self._rewrite(op):
                changed = True
                rewrites += 1
        return changed

    def _is_dead(self, op: Op) -> bool:
        """Remembers the op that keeps a nest alive, so as not to search for it again at each level."""
        if op in self.witnesses and self.witnesses[op].parent is not None:
            return False
        if is_dead(op):
            return True
        if op.regions and op.is_unused and not op.traits & Traits.SYMBOL:
            leaves = (inner for inner in op.walk() if not inner.regions and not inner.traits & Traits.TERMINATOR)
            if witness := next((leaf for leaf in leaves if not is_removable(leaf)), None):
                self.witnesses.update(dict.fromkeys(witness.ancestors(), witness))
        return False

    def _fold(self, op: Op) -> bool:
        folded = constants.fold(op)
        if folded is True:
            self.changed(op)
            return True
        if not folded or folded[0] in op.results:  # only in a graph region can an op fold to itself
            return False
        if len(folded) == 1 and isinstance(folded[0], IntegerAttr) and self._recycle_constant(op, folded[0]):
            return True
        values = [
            item if isinstance(item, Value) else constants.materialize(self.build, item, result.type, op)
            for item, result in zip(folded, op.results)
        ]
        self.build.replace(op, values)
        return True

    def _recycle_constant(self, op: Op, folded: IntegerAttr) -> bool:
        """Let a constant that only `op` uses take its place. In long folding chains this halves the time."""
        result, value = op.results[0], op.operands[0] if op.operands else None
        if value is None or len(value.users) > 1 or value.type is not result.type or op.regions:
            return False
        spare = value.owner
        if not isinstance(spare, Op) or spare.name != "arith.constant" or not op.name.startswith("arith."):
            return False
        if spare.parent is not op.parent:
            return False
        spare.attrs, spare.loc = {"value": folded}, op.loc
        if spare.next is not op:
            spare.move_before(op)
        for user in result.users:
            self.changed(user)
        result.replace_uses(value)
        self._release(op.operands[1:])
        op.erase()
        if not value.users:
            self.changed(spare)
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
        if op.parent in self.quiet_blocks:
            self.worklist[op] = None
            return
        parents = self._parents_inside_root(op)
        if parents is None:
            return
        self.worklist[op] = None
        if not parents:
            self.quiet_blocks.add(op.block)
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
            self._release(erased.operands)

    def _release(self, operands: Iterable[Value]) -> None:
        for operand in operands:
            # With at most one other user, the definition may soon be dead or match a rule.
            if len(operand.users) <= 2 and isinstance(operand.owner, Op):
                self.changed(operand.owner)
