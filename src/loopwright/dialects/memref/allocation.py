"""Ops that make and end buffers: on the heap, on the stack, and for the whole program."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

from loopwright.dialects.memref.casts import bypass_casts
from loopwright.dialects.memref.common import (
    ALIGNMENT,
    ANY_MEMREF,
    MEMREF,
    STATIC,
    ranked,
    require_dynamic_sizes,
    require_same_element,
    require_same_space,
)
from loopwright.dialects.memref.mixed import Mixed, merge
from loopwright.ir.attributes import UNIT, TypeAttr
from loopwright.ir.codecs import ANY, FLAG, STRING, SYMBOL
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.fields import (
    Body,
    Codec,
    Constraint,
    Operand,
    Operands,
    OptionalOperand,
    OptionalProperty,
    Property,
    Result,
    Results,
)
from loopwright.ir.layouts import has_identity_layout, layout_map
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import INDEX, MemRefType, ShapedType

_ROW = Constraint("1D memref of any type values", lambda type: isinstance(type, MemRefType) and type.rank == 1)
_MEMREF_TYPE: Codec[MemRefType] = Codec(
    "memref type attribute",
    lambda a: isinstance(a, TypeAttr) and isinstance(a.value, MemRefType),
    attrgetter("value"),
    TypeAttr,
)


class Allocation(Op):
    """A new buffer, whose elements are unwritten. `symbol_operands` bind the symbols of its layout."""

    __slots__ = ()
    syntax = "({dynamic_sizes})(?[{symbol_operands}]?) {attrs} : {memref.type}"
    effects = Effects.ALLOC
    dynamic_sizes = Operands(INDEX)
    symbol_operands = Operands(INDEX)
    alignment = OptionalProperty(ALIGNMENT)
    memref = Result(MEMREF, effect=Effects.ALLOC)

    @property
    def result_sizes(self) -> list[Mixed]:
        return merge(ranked(self.memref).shape, self.dynamic_sizes)

    def verify(self) -> None:
        require_dynamic_sizes(self, ranked(self.memref), self.dynamic_sizes)
        expected, found = layout_map(ranked(self.memref)).symbols, len(self.symbol_operands)
        if expected != found:
            raise self.error(
                f"symbol operand count does not equal memref symbol count: expected {expected}, got {found}"
            )

    def result_names(self) -> Sequence[str | None]:
        return (self.name.removeprefix("memref."),)


class Alloc(Allocation):
    """A buffer that lasts until it is deallocated."""

    __slots__ = ()
    name = "memref.alloc"


class Alloca(Allocation):
    """A buffer that lasts as long as the closest allocation scope."""

    __slots__ = ()
    name = "memref.alloca"

    def verify(self) -> None:
        if not any(op.traits & Traits.ALLOCATION_SCOPE for op in self.ancestors()):
            raise self.error("requires an ancestor op with AutomaticAllocationScope trait")
        super().verify()


class Realloc(Op):
    """A buffer of another length that starts with the elements of `source`, which it frees."""

    __slots__ = ()
    name = "memref.realloc"
    syntax = "{source}(?({dynamic_result_size})?) {attrs} : {source.type} to {result.type}"
    effects = Effects.READ | Effects.FREE | Effects.ALLOC
    source = Operand(_ROW, effect=Effects.READ | Effects.FREE)
    dynamic_result_size = OptionalOperand(INDEX)
    alignment = OptionalProperty(ALIGNMENT)
    result = Result(_ROW, effect=Effects.ALLOC)

    def verify(self) -> None:
        for role, value in (("source", self.source), ("result", self.result)):
            if not has_identity_layout(ranked(value)):
                raise VerifyError(f"unsupported layout for {role} memref type '{value.type}'", self.loc)
        require_same_space(self, "source memref", "result memref")
        require_same_element(self, "source memref", "result memref")
        is_static = ranked(self.result).is_static
        if is_static != (self.dynamic_result_size is None):
            fault = "unnecessary" if is_static else "missing"
            raise VerifyError(f"{fault} dimension operand for result type '{self.result.type}'", self.loc)


class Dealloc(Op):
    __slots__ = ()
    name = "memref.dealloc"
    syntax = "{memref} {attrs} : {memref.type}"
    effects = Effects.FREE
    memref = Operand(ANY_MEMREF, effect=Effects.FREE)

    def fold(self) -> bool:
        return bypass_casts(self)


class AllocaScope(Op):
    """Runs its body once, then ends the stack buffers that the body made."""

    __slots__ = ()
    name = "memref.alloca_scope"
    traits = Traits.ALLOCATION_SCOPE | Traits.SINGLE_BLOCK
    effects = Effects.NESTED
    outputs = Results()
    body_region = Body()

    # SYNTAX AllocaScope

    def verify(self) -> None:
        returned = require_plain_body(self, AllocaScopeReturn).operands
        if [value.type for value in returned] != [value.type for value in self.results]:
            raise self.error("expects its body to return values of its result types")


def require_plain_body(op: Op, terminator: type[Op]) -> Op:
    """The op's region is one block without arguments, which ends in `terminator`. Returns that op."""
    region = op.regions[0]
    if len(region.blocks) != 1:
        raise op.error("region #0 failed to verify constraint: region with 1 blocks")
    if region.entry.args:
        raise op.error("region should have no arguments")
    return require_terminator(op, terminator)


def require_terminator(op: Op, terminator: type[Op]) -> Op:
    last = op.regions[0].entry.last
    if last is None:
        raise op.error("expects a non-empty block")
    if not isinstance(last, terminator):
        raise op.error(f"expects regions to end with '{terminator.name}', found '{last.name}'").note(
            f"in custom textual format, the absence of terminator implies '{terminator.name}'"
        )
    return last


class AllocaScopeReturn(Op):
    __slots__ = ()
    name = "memref.alloca_scope.return"
    syntax = "{attrs} (?{values} : {values.type}?)"
    traits = Traits.TERMINATOR
    effects = Effects.NONE
    values = Operands()

    def verify(self) -> None:
        if not isinstance(self.parent_op, AllocaScope):
            raise self.error(f"expects parent op '{AllocaScope.name}'")


class Global(Op):
    """A buffer that lasts for the whole program. `initial_value` is None if it is external, `UNIT` if unwritten."""

    __slots__ = ()
    name = "memref.global"
    traits = Traits.SYMBOL
    effects = Effects.NONE
    sym_name = Property(STRING)
    sym_visibility = OptionalProperty(STRING)
    type = Property(_MEMREF_TYPE)
    initial_value = OptionalProperty(ANY)
    constant = OptionalProperty(FLAG)
    alignment = OptionalProperty(ALIGNMENT)

    # SYNTAX Global

    @property
    def is_declaration(self) -> bool:
        return self.initial_value is None

    def verify(self) -> None:
        expected, initial = self.type, self.initial_value
        if not expected.is_static:
            raise self.error(f"type should be static shaped memref, but got '{expected}'")
        if initial is None or initial is UNIT:
            return
        found = getattr(initial, "type", None)
        if not isinstance(found, ShapedType):
            raise self.error(f"initial value should be a unit or elements attribute, but got {initial}")
        if found.element is not expected.element:
            raise self.error(
                f"initial value element expected to be of type '{expected.element}', but was of type '{found.element}'"
            )
        if found.shape != expected.shape:
            wanted, given = (", ".join(map(str, type.shape)) for type in (expected, found))
            raise self.error(f"initial value shape expected to be {wanted} but was {given}")


class GetGlobal(Op):
    """The buffer of the `memref.global` named `global_name`."""

    __slots__ = ()
    name = "memref.get_global"
    syntax = "{global_name} : {result.type} {attrs}"
    effects = Effects.NONE
    global_name = Property(SYMBOL, "name")
    result = Result(STATIC)

    # SYMBOLS
