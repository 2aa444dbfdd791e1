"""Sparse conditional constant propagation: which values are constant on every path that can run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.analysis.symbol_uses import SymbolUses
from loopwright.analysis.trips import trip_count
from loopwright.dialects import cf, constants, func
from loopwright.ir.attributes import Attribute, DenseArrayAttr, IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.edges import edges
from loopwright.ir.interfaces import Branch, Loop
from loopwright.ir.traits import Traits

_CHOICES = ("scf.if", "affine.if", "scf.index_switch", "scf.execute_region", "memref.alloca_scope")
"""Ops that run one of their regions once, and give what it yields."""

_YIELDS = ("scf.yield", "affine.yield", "memref.alloca_scope.return")
_REFOLDS = 4


def constant_values(root: Op) -> dict[Value, Attribute]:
    """The values inside `root` that are always the same constant."""
    return {value: known for value, known in _Solver(root).solve().items() if known is not None}


class _Solver:
    """Starts from the belief that nothing runs, and gives up beliefs until the rest are consistent."""

    def __init__(self, root: Op) -> None:
        self.root, self.symbols = root, SymbolUses(root)
        self.state: dict[Value, Attribute | None] = {}  # None: varies. Absent: never computed, so far
        self.reached: set[Block] = set()
        self.pending: dict[Op, None] = {}
        self.returned: dict[Op, list[Value]] = {}  # stand-ins for the results of each function

    def solve(self) -> dict[Value, Attribute | None]:
        self._enter_blindly(self.root.regions)
        while self.pending:
            op = self.pending.popitem()[0]
            if op.parent in self.reached and all(operand in self.state for operand in op.operands):
                self._visit(op)
        return self.state

    def _reach(self, block: Block) -> None:
        if block not in self.reached:
            self.reached.add(block)
            self.pending.update(dict.fromkeys(reversed(list(block))))

    def _set(self, value: Value, known: Attribute | None) -> None:
        if value in self.state:
            if self.state[value] is None or self.state[value] == known:
                return
            known = None
        self.state[value] = known
        self.pending.update(dict.fromkeys(value.users))

    def _vary(self, values: Iterable[Value]) -> None:
        for value in values:
            self._set(value, None)

    def _flow(self, sources: Sequence[Value], targets: Sequence[Value]) -> None:
        for source, target in zip(sources, targets):
            if source in self.state:
                self._set(target, self.state[source])

    def _integer(self, value: Value) -> int | None:
        known = self.state.get(value)
        return known.value if isinstance(known, IntegerAttr) else None

    def _enter_blindly(self, regions: Iterable[Region]) -> None:
        for region in regions:
            if region.blocks:
                self._reach(region.entry)
                self._vary(region.entry.args)

    def _visit(self, op: Op) -> None:
        if op.successors:
            self._visit_branch(op)
        elif op.next is None and (op.traits & Traits.TERMINATOR or not op.results):
            self._visit_exit(op)
        if isinstance(op, func.Call):
            self._visit_call(op)
        elif op.regions:
            self._visit_regions(op)
        elif op.results:
            self._visit_computation(op)

    def _visit_branch(self, op: Op) -> None:
        if not isinstance(op, Branch):
            for block in op.successors:
                self._reach(block)
                self._vary(block.args)
            return
        taken = edges(op)
        if isinstance(op, (cf.CondBranch, cf.Switch)) and isinstance(flag := self.state[op.operands[0]], IntegerAttr):
            taken = [taken[op.position_for(flag.value) if isinstance(op, cf.Switch) else 1 - flag.value]]
        for block, operands in taken:
            self._reach(block)
            self._flow(operands, block.args)

    def _visit_regions(self, op: Op) -> None:
        if isinstance(op, func.Func) and self._sees_all_calls(op):
            return
        if isinstance(op, Loop) and not op.is_parallel:
            trips = trip_count(op)
            if trips != 0:
                self._reach(op.body)
                self._vary(op.induction_variables)
                self._flow(op.initial_values, op.carried)
            if not trips:
                self._flow(op.initial_values, op.results)
        elif op.name == "scf.while":
            self._reach(op.regions[0].entry)
            self._flow(op.operands, op.regions[0].entry.args)
        elif op.name in _CHOICES:
            self._enter_blindly(self._possible_regions(op))
        else:
            self._enter_blindly(op.regions)
            self._vary(op.results)

    def _possible_regions(self, op: Op) -> Sequence[Region]:
        selector = self._integer(op.operands[0]) if op.operands else None
        if selector is not None and op.name == "scf.if":
            return [op.regions[1 - selector]]
        if selector is not None and isinstance(cases := op.attrs.get("cases"), DenseArrayAttr):
            return [op.regions[cases.values.index(selector) + 1 if selector in cases.values else 0]]
        return op.regions

    def _visit_exit(self, op: Op) -> None:
        """The last op of a block that leaves its region."""
        parent = op.parent_op
        assert parent is not None
        if isinstance(parent, func.Func):
            if isinstance(op, func.Return):
                self._flow(op.operands, self._results_of(parent))
            else:
                self._vary(self._results_of(parent))
        elif op.name == "scf.condition":
            goes_on, after = self._integer(op.operands[0]), parent.regions[1].entry
            if goes_on != 0:
                self._reach(after)
                self._flow(op.operands[1:], after.args)
            if goes_on != 1:
                self._flow(op.operands[1:], parent.results)
        elif op.name not in _YIELDS:
            self._vary(parent.results)
        elif parent.name == "scf.while":
            self._flow(op.operands, parent.regions[0].entry.args)
        else:
            self._flow(op.operands, parent.results)
            if isinstance(parent, Loop) and not parent.is_parallel and trip_count(parent) != 1:
                self._flow(op.operands, parent.carried)

    def _sees_all_calls(self, function: Op) -> bool:
        users = self.symbols.users.get(function, ())
        return self.symbols.is_hidden(function) and all(self._callee(user) is function for user in users)

    def _callee(self, op: Op) -> func.Func | None:
        """The function that `op` calls, if its body is being analysed."""
        target = self.symbols.callee(op) if isinstance(op, func.Call) else None
        return target if target and not target.is_declaration else None

    def _results_of(self, function: func.Func) -> list[Value]:
        if function not in self.returned:
            self.returned[function] = [Value(type, function, 0) for type in function.function_type.results]
            for stand_in in self.returned[function]:
                stand_in.users = dict.fromkeys(self.symbols.users.get(function, ()), 1)
        return self.returned[function]

    def _visit_call(self, call: func.Call) -> None:
        callee = self._callee(call)
        if callee is None:
            self._vary(call.results)
            return
        self._reach(callee.body.entry)
        self._flow(call.operands, callee.body.entry.args)
        self._flow(self._results_of(callee), call.results)

    def _visit_computation(self, op: Op) -> None:
        if op.traits & Traits.CONSTANT:
            self._set(op.results[0], op.results[0].attribute)
        elif any(self.state.get(result, True) is not None for result in op.results):
            for result, known in zip(op.results, _fold_assuming(op, [self.state[value] for value in op.operands])):
                self._set(result, known)


def _fold_assuming(op: Op, operands: Sequence[Attribute | None]) -> list[Attribute | None]:
    """What `op` would fold to if its operands were these constants. Works on a copy, as folding may edit."""
    build = Builder.before(op)
    stand_ins = {
        operand: build.constant(known, operand.type)
        for operand, known in dict(zip(op.operands, operands)).items()
        if known is not None and operand.attribute is None
    }
    trial = build.insert(op.copy_shell(()))
    trial.set_operands(stand_ins.get(operand, operand) for operand in op.operands)
    folded = next((outcome for _ in range(_REFOLDS) if (outcome := constants.fold(trial)) is not True), None)
    results = [item.attribute if isinstance(item, Value) else item for item in folded or ()]
    for made in (trial, *(value.op for value in stand_ins.values() if value.op)):
        made.erase()
    return results or [None] * len(op.results)
