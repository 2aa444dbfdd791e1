"""What the optimizer works on: updates, and the tree of loops that it builds over them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from loopwright.analysis.linear import Linear, equal, variable
from loopwright.analysis.polyhedra import implies, is_exact_projection, value_range
from loopwright.analysis.polyhedral import Reference, Statement, dependences_between, exposed_instances
from loopwright.ir.attributes import DialectAttr
from loopwright.ir.core import Op
from loopwright.ir.types import IndexType, IntegerType, Type
from loopwright.optimizer.expressions import Apply, Array, Element, Expr, elements_in, nodes, rewrite

Assignment = tuple[Element, Expr]

LONGEST_FLAT_ARRAY = 2**31  # in a shorter one, two subscripts that are equal as 32-bit integers are the same
SCRATCH_SHARE, SCRATCH_FLOOR = 2, 64 * 1024  # scratch takes so many times the arrays' bytes, or so many a thread

_EXACT = "addi muli andi ori xori minsi minui maxsi maxui minimumf maximumf"
_REGROUPED = {f"arith.{name}": f"arith.{name}" for name in _EXACT.split()} | {"arith.subi": "arith.addi"}
_REGROUPED_IF_ALLOWED = {f"arith.{name}": f"arith.{name}" for name in ("addf", "mulf", "minnumf", "maxnumf")} | {
    "arith.subf": "arith.addf"
}


class Unbounded(Exception):
    """A plan cannot be carried out, for want of a bound on a loop or on its scratch memory."""


class Update(Statement):
    """A statement that evaluates all its right-hand sides and subscripts, and then stores them in order."""

    def __init__(
        self,
        dims: Sequence[str],
        constraints: Iterable[Linear],
        time: Sequence[Linear],
        assignments: Sequence[Assignment],
        origin: Op,
        hints: tuple[Linear, ...] = (),
    ) -> None:
        self.hints = hints  # constraints that probably hold of the parameters
        self.assignments, self.origin = assignments, origin  # the origin is the outermost loop, for remarks
        self.targets = [target for target, _ in assignments]
        self.inputs = [expr for target, value in assignments for expr in (value, *target.operands)]
        self.reads = elements_in(self.inputs)
        references = [reference(read, False) for read in self.reads] + [reference(t, True) for t in self.targets]
        kept = dict.fromkeys(c for c in constraints if c.terms or c.constant < 0)
        super().__init__(dims, list(kept), time, list(dict.fromkeys(references)))

    @cached_property
    def accesses(self) -> list[Element]:
        return list(dict.fromkeys([*self.targets, *self.reads]))

    @cached_property
    def operations(self) -> list[Apply]:
        return [expr for expr in nodes(self.inputs) if isinstance(expr, Apply) and expr.operands]

    @cached_property
    def combiner(self) -> str | None:
        """The op that merges partial results, if this only accumulates into one element in a way that any order may."""
        (target, value), *others = self.assignments
        terms, names = [value], set()
        while not others and target.guard is None and terms and terms[0] is not target:
            step = terms[0]
            if not isinstance(step, Apply) or (name := _regrouped(step)) is None:
                return None
            names.add(name)
            inner = [k for k, operand in enumerate(step.operands) if target in elements_in([operand])]
            if len(inner) != 1 or (inner == [1] and name != step.kind.name):
                return None
            terms = [step.operands[inner[0]]]
        return names.pop() if len(names) == 1 else None

    def projects_exactly(self, hidden: Collection[str]) -> bool:
        """Whether there is an instance wherever the constraints, with these variables projected out, say so."""
        return is_exact_projection(self.constraints, tuple(hidden))

    def changed(
        self,
        *,
        dims: Sequence[str] | None = None,
        constraints: Iterable[Linear] | None = None,
        time: Sequence[Linear] | None = None,
        assignments: Sequence[Assignment] | None = None,
    ) -> Update:
        return Update(
            self.dims if dims is None else dims,
            self.constraints if constraints is None else constraints,
            self.time if time is None else time,
            self.assignments if assignments is None else assignments,
            self.origin,
            self.hints,
        )

    def where(self, *constraints: Linear) -> Update:
        return self.changed(constraints=[*self.constraints, *constraints])

    def tightened(self, dim: str) -> Update:
        """With the constant bounds of a dim stated, in the place of other constraints on it that then follow."""
        least, most = value_range(self.constraints, variable(dim))
        bounds = [(variable(dim) - end) * side for end, side in ((least, 1), (most, -1)) if end is not None]
        kept = [c for c in self.constraints if c not in bounds]
        for constraint in [c for c in kept if c[dim]]:
            if implies([*bounds, *(other for other in kept if other is not constraint)], constraint):
                kept.remove(constraint)
        return self.changed(constraints=[*kept, *bounds])

    def substituted(self, values: Mapping[str, Linear], new_dims: Sequence[str] = ()) -> Update:
        """With some variables replaced. Those that were dims no longer are."""
        return Update(
            [*(dim for dim in self.dims if dim not in values), *new_dims],
            [constraint.substitute(values) for constraint in self.constraints],
            [moment.substitute(values) for moment in self.time],
            self._rewritten(values, None),
            self.origin,
            self.hints,
        )

    def replaced(self, change: Callable[[Expr], Expr | None]) -> Update:
        return self.changed(assignments=self._rewritten({}, change))

    def _rewritten(
        self, values: Mapping[str, Linear], change: Callable[[Expr], Expr | None] | None
    ) -> list[Assignment]:
        flat = rewrite([expr for pair in self.assignments for expr in pair], values, change)
        return [(target, value) for target, value in zip(flat[::2], flat[1::2]) if isinstance(target, Element)]

    def fixed(self, coordinate: Linear, name: str) -> Update:
        """The instances at which `coordinate` equals the counter `name` of a new loop around this update."""
        in_floors = [floor.numerator for floor in coordinate.floors]
        for dim in reversed(self.dims):
            if abs(factor := coordinate[dim]) == 1 and not any(inner.uses([dim]) for inner in in_floors):
                return self.substituted({dim: (variable(name) - coordinate.without(dim)) * factor})
        return self.where(*equal(variable(name), coordinate))


def reference(element: Element, writes: bool) -> Reference:
    certain = element.guard is None and element.affine is not None
    return Reference(element.array, element.linear, writes, element.array.site(writes), certain)


def origins(updates: Iterable[Update]) -> dict[Op, Update]:
    """The loop nests that some updates come from, each with one of them."""
    return {update.origin: update for update in updates}


def source_of(update: Update) -> dict[str, str]:
    """The figure by which a remark on fusion points to the earlier loop."""
    position = update.origin.loc.position
    return {"source": f"{position[1]}:{position[2]}"} if position else {}


def only(update: Statement, array: Array, writes: bool | None = None) -> Statement:
    """An update as far as one array goes; with `writes`, only its stores or only its loads."""
    references = [r for r in update.references if r.buffer is array and writes in (None, r.writes)]
    return Statement(update.dims, update.constraints, update.time, references)


def reads_only_own_writes(statements: Sequence[Statement], array: Array) -> bool:
    """Whether every element of `array` that the statements read has been stored by one of them before."""
    writers = [only(statement, array, writes=True) for statement in statements]
    for reader in (only(statement, array, writes=False) for statement in statements):
        found = [dependence for writer in writers for dependence in dependences_between(writer, reader)]
        if not all(exposed_instances(reader, read, found).is_empty() for read in reader.references):
            return False
    return True


def identity(combiner: str | None, type: Type) -> int | None:
    """The integer that changes nothing when it is combined with another."""
    if combiner is None or not isinstance(type, (IntegerType, IndexType)):
        return None
    least = -(1 << type.width - 1)
    special = {"muli": 1, "andi": -1, "minui": -1, "maxsi": least, "minsi": -least - 1}
    return special.get(combiner.removeprefix("arith."), 0)


def _regrouped(step: Apply) -> str | None:
    fast = dict(step.attrs).get("fastmath")
    if isinstance(fast, DialectAttr) and {"reassoc", "fast"} & set((fast.body or "").split(",")):
        return _REGROUPED_IF_ALLOWED.get(step.kind.name) or _REGROUPED.get(step.kind.name)
    return _REGROUPED.get(step.kind.name)


@dataclass(eq=False)
class Nest:
    """A loop over the values of `counter` for which any update in its body has an instance.

    With a `width`, that many iterations run together: they share the loops inside, and each update runs for all
    of them, as vectors of `lanes` or else as unrolled copies in order.
    """

    counter: str
    body: list[Node]
    width: int = 1
    lanes: int = 0
    independent: bool = False  # whether its iterations may run on different threads
    trips: int = 1  # an estimate, for choosing the loops that get threads
    guessed: bool = False  # whether `trips` stands for a dynamic size
    packs: bool = False  # whether it only fills a buffer that nothing else writes
    halves: int = 0  # how many narrower blocks may follow the full ones, each half as wide as the one before
    wide_edge: bool = False  # whether more than half a block at the end runs as a whole one, under masks
    regroups: bool = False  # whether the lanes hold partial results of one reduction
    aligned: Element | None = None  # the access whose vectors should start on a vector boundary
    upcoming: list[Element] = field(default_factory=list)  # prefetched in each iteration; may be out of bounds
    chunks: int = 0  # into how many pieces it is cut for the threads, at most; 0 if it is serial
    grain: int = 1  # the fewest iterations in a piece
    guard: Element | None = None  # the loop runs only if this integer is not zero
    scratch: list[Allocation] = field(default_factory=list)  # lives for one iteration

    @property
    def origin(self) -> str:
        """The variable for the first of the iterations that run together."""
        return f"{self.counter}_first"


@dataclass(eq=False)
class Allocation:
    """Room for the part of a scratch array that is live at once: `subscript - start` is less than a size."""

    array: Array
    starts: list[Linear]
    sizes: list[list[Linear]]  # each is the greatest of its list
    caps: dict[int, list[Linear]] = field(default_factory=dict)  # by position: what small dynamic shapes get by with


Node = Nest | Update


@dataclass
class Plan:
    """What replaces a run of loops."""

    body: list[Node]
    scratch: list[Allocation]  # that no loop holds
    threads: int

    @property
    def gains(self) -> bool:
        return any(nest.width > 1 or nest.chunks for nest in nests_in(self.body))


def updates_in(body: Iterable[Node]) -> Iterator[Update]:
    return (update for _, update in paths(body))


def paths(body: Iterable[Node], outer: tuple[Nest, ...] = ()) -> Iterator[tuple[tuple[Nest, ...], Update]]:
    """Each update in order, with the loops around it."""
    for node in body:
        if isinstance(node, Nest):
            yield from paths(node.body, (*outer, node))
        else:
            yield outer, node


def nests_in(body: Iterable[Node]) -> Iterator[Nest]:
    for node in body:
        if isinstance(node, Nest):
            yield node
            yield from nests_in(node.body)
