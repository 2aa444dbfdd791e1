"""Values, operations, blocks and regions. Edits cost O(1) per op, and nothing here recurses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from loopwright.ir.attributes import Attribute, IntegerAttr, StringAttr
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.locations import UNKNOWN, Location
from loopwright.ir.registry import register
from loopwright.ir.text import Printable
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import Type

if TYPE_CHECKING:
    from loopwright.ir.fields import Field
    from loopwright.ir.symbols import SymbolTables

OpT = TypeVar("OpT", bound="Op")
_ORDER_GAP = 1 << 32


class Value:
    """The result of an op, or the argument of a block."""

    __slots__ = ("type", "owner", "index", "users")

    def __init__(self, type: Type, owner: Op | Block, index: int) -> None:
        self.type, self.owner, self.index = type, owner, index
        self.users: dict[Op, int] = {}  # how many operands of each op are this value, oldest user first

    def __repr__(self) -> str:
        owner = self.owner
        if isinstance(owner, Op):
            return f"<{self.type} result {self.index} of {owner.name}>"
        return f"<{self.type} argument {self.index} of {owner.parent_op.name if owner.parent_op else 'a block'}>"

    @property
    def op(self) -> Op | None:
        """The defining op; None for a block argument."""
        return self.owner if isinstance(self.owner, Op) else None

    @property
    def block(self) -> Block:
        return self.owner.block if isinstance(self.owner, Op) else self.owner

    @property
    def loc(self) -> Location:
        return self.owner.loc if isinstance(self.owner, Op) else self.owner.arg_locs[self.index]

    @property
    def attribute(self) -> Attribute | None:
        """The value, if a constant op defines it."""
        owner = self.owner
        return owner.attrs.get("value") if isinstance(owner, Op) and owner.traits & Traits.CONSTANT else None

    @property
    def constant(self) -> int | None:
        """The value, if it is a constant scalar integer (signed as in `IntegerAttr`)."""
        attribute = self.attribute
        return attribute.value if isinstance(attribute, IntegerAttr) else None

    def is_inside(self, op: Op) -> bool:
        """Whether this value is defined in a region of `op`, at any depth."""
        parent = self.block.parent_op
        return parent is not None and op.contains(parent)

    def replace_uses(self, new: Value) -> None:
        for user in list(self.users):
            for position, operand in enumerate(user.operands):
                if operand is self:
                    user.set_operand(position, new)


def replace_values(mapping: Mapping[Value, Value]) -> None:
    """Replace many values at once, visiting each user once however many operands it has."""
    for user in dict.fromkeys(user for old in mapping for user in old.users):
        for position, operand in enumerate(user.operands):
            if operand in mapping:
                user.set_operand(position, mapping[operand])


class Op(Printable):
    """An operation. A subclass with a `name` declares one kind: see docs/design.md."""

    __slots__ = ("operands", "results", "attrs", "regions", "successors", "loc", "parent", "prev", "next", "_order")

    name: ClassVar[str] = ""
    syntax: ClassVar[str | None] = None
    traits: ClassVar[int] = 0
    effects: ClassVar[int] = Effects.UNKNOWN
    fields: ClassVar[dict[str, Field]] = {}
    parents: ClassVar[tuple[str, ...]] = ()  # the names of the ops that may hold it directly; any if empty
    implicit_terminator: ClassVar[str] = ""  # the op that ends its single blocks, and that the text may leave out
    default_dialect: ClassVar[str] = ""  # the dialect whose prefix may be left out in its regions

    def __init_subclass__(cls) -> None:
        members = (member for base in reversed(cls.__mro__) for member in vars(base).items())
        cls.fields = {name: field for name, field in members if hasattr(type(field), "role")}
        if isinstance(vars(cls).get("name"), str) and not cls.traits & Traits.UNREGISTERED:
            register(cls)

    def __init__(
        self,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attrs: dict[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
        loc: Location = UNKNOWN,
    ) -> None:
        self.operands = list(operands)  # read freely; change through set_operand and set_operands
        for operand in self.operands:
            operand.users[self] = operand.users.get(self, 0) + 1
        self.results: list[Value] = []
        for type in result_types:  # a comprehension would cost a call
            self.results.append(Value(type, self, len(self.results)))
        self.attrs = {} if attrs is None else attrs  # properties and discardable attributes alike
        self.regions = regions
        for region in regions:
            region.parent = self
        self.successors: Sequence[Block] = ()
        if successors:
            self.set_successors(successors)
        self.loc = loc
        self.parent: Block | None = None
        self.prev: Op | None = None
        self.next: Op | None = None
        self._order = 0

    # What a declaration may override

    def verify(self) -> None:
        """Raise `self.error(...)` unless valid. Fields and traits are already checked, nested ops not yet."""

    def verify_regions(self) -> None:
        """Like `verify`, after the nested ops have been verified."""

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        """Like `verify`, once every op is known to be valid: check what `symbols.lookup(self, name)` finds."""

    def evaluate(self, *operands: Any) -> Any:
        """The result (or a tuple of them) of an op that touches no memory; of one lane if it is elementwise."""
        raise NotImplementedError

    def fold(self) -> Value | Attribute | Sequence[Value | Attribute] | bool | None:
        """What the results equal, without making ops; True after a change in place; None if nothing is known.

        Ops whose operands are all constant are folded through `evaluate` and need no code here.
        """
        return None

    def own_effects(self) -> int:
        """`effects`, less what this instance is known not to do (a division by 3 cannot trap)."""
        return self.effects

    def touched(self) -> Sequence[tuple[int, Value]]:
        """The buffer behind each READ, WRITE, ALLOC and FREE in `effects`."""
        return [(field.effect, value) for field in self.fields.values() if field.effect for value in field.values(self)]

    def result_names(self) -> Sequence[str | None]:
        """Names to print for the results, such as `c0` or `alloc`."""
        return ()

    # Reading

    @property
    def block(self) -> Block:
        assert self.parent is not None, "the op is not in a block"
        return self.parent

    @property
    def parent_op(self) -> Op | None:
        region = self.parent and self.parent.parent
        return region.parent if region else None

    @property
    def symbol_name(self) -> str | None:
        name = self.attrs.get("sym_name")
        return name.value if isinstance(name, StringAttr) else None

    @property
    def is_unused(self) -> bool:
        for result in self.results:  # noqa: SIM110 (a generator is three times slower)
            if result.users:
                return False
        return True

    def ancestors(self) -> Iterator[Op]:
        """The enclosing ops, innermost first."""
        op = self.parent_op
        while op is not None:
            yield op
            op = op.parent_op

    def enclosing(self, kind: type[OpT]) -> OpT | None:
        return next((op for op in self.ancestors() if isinstance(op, kind)), None)

    def contains(self, other: Op) -> bool:
        """Whether `other` is this op or nested in it."""
        return other is self or self in other.ancestors()

    def is_before(self, other: Op) -> bool:
        """Whether this op precedes `other`, which is in the same block."""
        block = self.block
        if not block._ordered:
            for position, op in enumerate(block):
                op._order = position * _ORDER_GAP
            block._ordered = True
        return self._order < other._order

    def children(self) -> list[Op]:
        found = []
        for region in self.regions:
            for block in region.blocks:
                op = block.first
                while op is not None:
                    found.append(op)
                    op = op.next
        return found

    def walk(self) -> Iterator[Op]:
        """This op and all nested ones, parents first. The op just yielded may be erased or moved."""
        stack: list[Op] = [self]
        while stack:
            op = stack.pop()
            yield op
            if op.regions:
                stack += reversed(op.children())

    def walk_post(self) -> list[Op]:
        """This op and all nested ones as they are now, children first."""
        stack: list[Op] = [self]
        found = []
        while stack:
            op = stack.pop()
            found.append(op)
            if op.regions:
                stack += op.children()
        return found[::-1]

    def find(self, kind: type[OpT]) -> list[OpT]:
        return [op for op in self.walk() if isinstance(op, kind)]

    def error(self, message: str) -> VerifyError:
        return self.plain_error(f"'{self.name}' op {message}")

    def plain_error(self, message: str) -> VerifyError:
        """Like `error`, without the op's name."""
        return VerifyError(message, self.loc, self)

    # Editing

    def set_operand(self, position: int, value: Value) -> None:
        users = self.operands[position].users
        if users[self] == 1:
            del users[self]
        else:
            users[self] -= 1
        self.operands[position] = value
        value.users[self] = value.users.get(self, 0) + 1

    def set_operands(self, values: Iterable[Value]) -> None:
        values = list(values)
        for operand in self.operands:
            operand.users.pop(self, None)
        self.operands = values
        for operand in values:
            operand.users[self] = operand.users.get(self, 0) + 1

    def set_successors(self, blocks: Sequence[Block]) -> None:
        for block in self.successors:
            block.branches.pop(self, None)
        self.successors = list(blocks)
        for block in blocks:
            block.branches[self] = block.branches.get(self, 0) + 1

    def detach(self) -> Self:
        """Take the op out of its block, keeping its operands and uses."""
        block = self.parent
        if block is not None:
            if self.prev is None:
                block.first = self.next
            else:
                self.prev.next = self.next
            if self.next is None:
                block.last = self.prev
            else:
                self.next.prev = self.prev
            self.parent = self.prev = self.next = None
        return self

    def move_before(self, anchor: Op) -> None:
        anchor.block.insert(self.detach(), anchor)

    def move_after(self, anchor: Op) -> None:
        self.detach()
        anchor.block.insert(self, anchor.next)

    def erase(self) -> None:
        """Remove the op and all that it holds. Afterwards `parent` is None for each of them."""
        for op in self.walk_post() if self.regions else (self,):
            for operand in op.operands:
                operand.users.pop(op, None)
            op.operands = []
            if op.successors:
                op.set_successors(())
            op.detach()

    def copy_shell(self, regions: Sequence[Region]) -> Self:
        """A detached op like this one, with the given regions and no operands or successors."""
        return type(self)((), [result.type for result in self.results], dict(self.attrs), regions, (), self.loc)

    def clone(self, mapping: dict[Value, Value] | None = None) -> Self:
        """A detached deep copy. Operands are looked up in `mapping`, which gains every copied value."""
        values = {} if mapping is None else mapping
        blocks: dict[Block, Block] = {}
        copies: dict[Op, Any] = {}
        for op in self.walk():
            regions = [Region(Block([a.type for a in b.args], b.arg_locs) for b in r.blocks) for r in op.regions]
            for region, new_region in zip(op.regions, regions):
                for block, new_block in zip(region.blocks, new_region.blocks):
                    blocks[block] = new_block
                    values.update(zip(block.args, new_block.args))
            copy = copies[op] = op.copy_shell(regions)
            values.update(zip(op.results, copy.results))
            if op is not self:
                blocks[op.block].insert(copy)
        for op, copy in copies.items():  # a use may precede its definition in the text
            copy.set_operands([values.get(operand, operand) for operand in op.operands])
            if op.successors:
                copy.set_successors([blocks.get(block, block) for block in op.successors])
        root: Self = copies[self]
        return root


class Block:
    """A doubly linked list of ops. Iteration tolerates erasing or moving the current op."""

    __slots__ = ("args", "arg_locs", "first", "last", "parent", "branches", "_ordered")

    def __init__(self, arg_types: Iterable[Type] = (), arg_locs: Iterable[Location] = ()) -> None:
        self.args = [Value(type, self, index) for index, type in enumerate(arg_types)]
        self.arg_locs = list(arg_locs) or [UNKNOWN] * len(self.args)
        self.first: Op | None = None
        self.last: Op | None = None
        self.parent: Region | None = None
        self.branches: dict[Op, int] = {}  # the ops that name this block as a successor, and how often
        self._ordered = False

    def __iter__(self) -> Iterator[Op]:
        op = self.first
        while op is not None:
            following = op.next
            yield op
            op = following

    @property
    def parent_op(self) -> Op | None:
        return self.parent.parent if self.parent else None

    @property
    def terminator(self) -> Op:
        assert self.last is not None, "the block is empty"
        return self.last

    def without_terminator(self) -> list[Op]:
        return [op for op in self if not op.traits & Traits.TERMINATOR]

    def ancestor_of(self, op: Op) -> Op | None:
        """The op of this block that is or holds `op`."""
        return op if op.parent is self else next((a for a in op.ancestors() if a.parent is self), None)

    def insert(self, op: OpT, before: Op | None = None) -> OpT:
        """Put a detached op before another of this block, or at the end."""
        previous = self.last if before is None else before.prev
        op.parent, op.prev, op.next = self, previous, before
        if previous is None:
            self.first = op
        else:
            previous.next = op
        if before is None:
            self.last = op
        else:
            before.prev = op
        if self._ordered:
            low = previous._order if previous else (before._order if before else 0) - 2 * _ORDER_GAP
            high = before._order if before else low + 2 * _ORDER_GAP
            op._order = low + min((high - low) // 2, _ORDER_GAP >> 12)
            self._ordered = op._order > low
        return op

    def add_arg(self, type: Type, loc: Location = UNKNOWN) -> Value:
        self.args.append(Value(type, self, len(self.args)))
        self.arg_locs.append(loc)
        return self.args[-1]

    def erase_args(self, positions: Iterable[int]) -> None:
        dropped = set(positions)
        self.args = [arg for arg in self.args if arg.index not in dropped]
        self.arg_locs = [self.arg_locs[arg.index] for arg in self.args]
        for index, arg in enumerate(self.args):
            arg.index = index

    def split_before(self, op: Op | None) -> Block:
        """Move `op` and all after it to a new block that is in no region yet."""
        tail = Block()
        while op is not None:
            following = op.next
            tail.insert(op.detach())
            op = following
        return tail


class Region:
    __slots__ = ("blocks", "parent")

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.parent: Op | None = None
        self.set_blocks(blocks)

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def set_blocks(self, blocks: Iterable[Block]) -> None:
        """Replace the list of blocks. Add or remove many in one call: each call is linear."""
        self.blocks = list(blocks)
        for block in self.blocks:
            block.parent = self

    def append(self, block: Block) -> Block:
        block.parent = self
        self.blocks.append(block)
        return block

    def take(self) -> Region:
        """A new region with this one's blocks, leaving this one empty."""
        blocks, self.blocks = self.blocks, []
        return Region(blocks)
