"""Ops that make and end buffers: on the heap, on the stack, and for the whole program."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Self

from loopwright.dialects.memref.casts import bypass_casts
from loopwright.dialects.memref.common import (
    ALIGNMENT,
    STATIC,
    plain_body,
    ranked,
    require_dynamic_sizes,
    require_same_element,
    require_same_space,
)
from loopwright.dialects.memref.mixed import Mixed, merge
from loopwright.ir.attributes import UNIT, Attribute, StringAttr, TypeAttr
from loopwright.ir.builder import make
from loopwright.ir.codecs import ANY, FLAG, STRING, SYMBOL
from loopwright.ir.constraints import ANY_MEMREF, MEMREF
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
from loopwright.ir.types import INDEX, MemRefType, ShapedType, TensorType

if TYPE_CHECKING:
    from loopwright.ir.symbols import SymbolTables
    from loopwright.syntax.parser import Parser
    from loopwright.syntax.printer import Printer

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
        if not any(op.traits & (Traits.ALLOCATION_SCOPE | Traits.UNREGISTERED) for op in self.ancestors()):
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
    implicit_terminator = "memref.alloca_scope.return"
    outputs = Results()
    body_region = Body()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        types, body = parser.arrow_types(), parser.region(terminator=AllocaScopeReturn)
        return cls((), types, parser.attributes(), [body])

    def print(self, printer: Printer) -> None:
        printer.write(f"  -> ({printer.types_of(self.results)}) " if self.results else "  ")
        printer.region(self.body_region, terminators=bool(self.results))
        printer.write(printer.attributes(self))

    def verify(self) -> None:
        from loopwright.dialects.scf.checks import require_edge  # few programs have this op, so scf loads late

        end = plain_body(self, "bodyRegion").terminator
        require_edge(self, end, end.operands)


class AllocaScopeReturn(Op):
    __slots__ = ()
    name = "memref.alloca_scope.return"
    syntax = "{attrs} (?{values} : {values.type}?)"
    traits = Traits.TERMINATOR
    effects = Effects.NONE
    parents = (AllocaScope.name,)
    values = Operands()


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

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        visibility, is_constant, name = parser.optional_string(), parser.accept("constant"), parser.symbol_name()
        type = parser.colon_type()
        if not isinstance(type, MemRefType) or not type.is_static:
            raise parser.error(f"type should be static shaped memref, but got '{type}'", parser.op_offset)
        initial: Attribute | None = None
        if parser.accept("="):
            initial = UNIT if parser.accept("uninitialized") else parser.attribute(TensorType(type.shape, type.element))
            if initial is not UNIT and _elements_type(initial) is None:
                raise parser.error("initial value should be a unit or elements attribute", parser.op_offset)
        fields = {"sym_visibility": visibility, "constant": is_constant, "sym_name": name, "type": type}
        op = make(cls, {**fields, "initial_value": initial})
        op.attrs.update(parser.attributes())
        return op

    def print(self, printer: Printer) -> None:
        if self.sym_visibility is not None:
            printer.write(f" {printer.string(self.sym_visibility)}")
        printer.write(f"{' constant' if self.constant else ''} {printer.symbol(self.sym_name)}")
        printer.write(f" : {printer.type(self.type)}")
        if (initial := self.initial_value) is not None:
            printer.write(" = ")  # apart, since the value may be too large to copy for nothing
            printer.write("uninitialized" if initial is UNIT else printer.attribute(initial, elide_type=True))
        printer.write(printer.attributes(self, "sym_visibility", "constant", "sym_name", "type", "initial_value"))

    @property
    def is_declaration(self) -> bool:
        return self.initial_value is None

    def verify(self) -> None:
        expected, initial = self.type, self.initial_value
        if not expected.is_static:
            raise self.error(f"type should be static shaped memref, but got '{expected}'")
        if initial is None or initial is UNIT:
            return
        found = _elements_type(initial)
        if found is None:
            raise self.error(f"initial value should be a unit or elements attribute, but got {initial}")
        if found.element is not expected.element:
            raise self.error(
                f"initial value element expected to be of type '{expected.element}', but was of type '{found.element}'"
            )
        if found.shape != expected.shape:
            wanted, given = (", ".join(map(str, type.shape)) for type in (expected, found))
            raise self.error(f"initial value shape expected to be {wanted} but was {given}")


def _elements_type(attribute: Attribute) -> ShapedType | None:
    """The type of a dense, sparse or resource attribute."""
    type = None if isinstance(attribute, StringAttr) else getattr(attribute, "type", None)
    return type if isinstance(type, ShapedType) else None


class GetGlobal(Op):
    """The buffer of the `memref.global` named `global_name`."""

    __slots__ = ()
    name = "memref.get_global"
    syntax = "{global_name} : {result.type} {attrs}"
    effects = Effects.NONE
    global_name = Property(SYMBOL, "name")
    result = Result(STATIC)

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        found = symbols.lookup(self, self.global_name)
        if not isinstance(found, Global):
            raise self.error(f"'{self.global_name}' does not reference a valid global memref")
        if found.type is not self.result.type:
            raise self.error(
                f"result type '{self.result.type}' does not match type '{found.type}' "
                f"of the global memref @{self.global_name}"
            )
