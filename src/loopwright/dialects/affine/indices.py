"""Converting between one linear index and several, in a mixed radix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from loopwright.ir import codecs
from loopwright.ir.attributes import FALSE, Attribute, IntegerAttr
from loopwright.ir.builder import make
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.fields import Operand, Operands, Property, Result, Results
from loopwright.ir.traits import Effects
from loopwright.ir.types import DYNAMIC, INDEX, signed

if TYPE_CHECKING:
    from loopwright.ir.builder import Builder
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter

Extent = int | Value
_MARKER_MISMATCH = (
    "mismatch between dynamic and static basis (kDynamic marker but no corresponding dynamic basis entry) "
    "-- this can only happen due to an incorrect fold/rewrite"
)


def basis_fields(basis: Sequence[Extent | None]) -> dict[str, Any]:
    """The fields that store a basis, whose first extent may be None for no outer bound."""
    return {
        "static_basis": tuple(e if isinstance(e, int) else DYNAMIC for e in basis if e is not None),
        "dynamic_basis": [extent for extent in basis if isinstance(extent, Value)],
    }


class _MixedRadix(Op):
    """The basis has an extent for each of several indices. The first is optional: it is only a promise."""

    __slots__ = ()
    static_basis = Property(codecs.INT64S)

    @property
    def digits(self) -> list[Value]:
        """The several indices."""
        return self.fields["multi_index"].values(self)

    @property
    def basis(self) -> list[Extent]:
        values = iter(self.fields["dynamic_basis"].values(self))
        return [next(values) if extent == DYNAMIC else extent for extent in self.static_basis]

    @property
    def has_outer_bound(self) -> bool:
        return len(self.static_basis) == len(self.digits)

    @property
    def effective_basis(self) -> list[Extent]:
        """The extents that take part in the arithmetic: those of all indices but the first."""
        return self.basis[self.has_outer_bound :]

    @property
    def padded_basis(self) -> list[Extent | None]:
        """An extent for each index; None for the first if it has no bound."""
        return [*self.basis] if self.has_outer_bound else [None, *self.basis]

    def _verify_basis(self, count_message: str) -> None:
        if len(self.digits) - len(self.static_basis) not in (0, 1):
            raise self.error(count_message)
        if self.static_basis.count(DYNAMIC) != len(self.fields["dynamic_basis"].values(self)):
            raise self.error(_MARKER_MISMATCH)

    def _fold_basis(self) -> bool:
        """Make the constant operands of the basis static. True if there were any."""
        old = self.basis
        new = [e.constant if isinstance(e, Value) and e.constant and e.constant > 0 else e for e in old]
        if new != old:
            for name, value in basis_fields(new).items():
                setattr(self, name, value)
        return new != old

    def _radices(self, dynamic: Sequence[int]) -> list[int]:
        values = (signed(value, INDEX.width) for value in dynamic)
        return [next(values) if extent == DYNAMIC else extent for extent in self.static_basis][self.has_outer_bound :]


class DelinearizeIndex(_MixedRadix):
    __slots__ = ()
    name = "affine.delinearize_index"
    effects = Effects.MAY_TRAP
    linear_index, dynamic_basis = Operand(INDEX), Operands(INDEX)
    multi_index = Results(INDEX)

    @classmethod
    def build(cls, build: Builder, index: Value, basis: Sequence[Extent | None]) -> Self:
        """One result for each extent. The first may be None."""
        return build.op(cls, linear_index=index, multi_index=[INDEX] * len(basis), **basis_fields(basis))

    def own_effects(self) -> int:
        return self.effects if DYNAMIC in self.static_basis[self.has_outer_bound :] else Effects.NONE

    def verify(self) -> None:
        self._verify_basis("should return an index for each basis element and up to one extra index")
        if any(extent <= 0 and extent != DYNAMIC for extent in self.static_basis):
            raise self.error("no basis element may be statically non-positive")

    def fold(self) -> Value | bool | None:
        return self._fold_basis() or (self.linear_index if len(self.results) == 1 else None)

    def evaluate(self, index: int, *dynamic: int) -> int | tuple[int, ...]:
        index, digits = signed(index, INDEX.width), []
        for radix in reversed(self._radices(dynamic)):
            if radix <= 0:
                raise UndefinedBehavior(f"the basis element {radix} is not positive", self.loc)
            index, digit = divmod(index, radix)
            digits.append(digit)
        return (index, *reversed(digits)) if digits else index

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        index = parser.resolve(parser.operand(), INDEX)
        parser.expect("into")
        static, dynamic = parser.mixed_indices("(")
        attrs = parser.attributes()
        op = cls([index, *dynamic], parser.colon_types(), attrs)
        op.static_basis = tuple(static)
        return op

    def print(self, printer: OpPrinter) -> None:
        basis = printer.mixed_indices(self.static_basis, self.dynamic_basis, "(")
        printer.write(f" {printer.value(self.linear_index)} into {basis}{printer.attributes(self, 'static_basis')}")
        printer.write(f" : {printer.types_of(self.results)}")


class LinearizeIndex(_MixedRadix):
    """With `disjoint`, each index is promised to lie within its extent."""

    __slots__ = ()
    name = "affine.linearize_index"
    effects = Effects.NONE
    multi_index, dynamic_basis = Operands(INDEX), Operands(INDEX)
    disjoint = Property(codecs.SWITCH, default=FALSE)
    linear_index = Result(INDEX)

    @classmethod
    def build(
        cls, build: Builder, indices: Sequence[Value], basis: Sequence[Extent | None], disjoint: bool = False
    ) -> Self:
        return build.op(cls, multi_index=indices, disjoint=disjoint, **basis_fields(basis))

    def verify(self) -> None:
        self._verify_basis("should be passed a basis element for each index except possibly the first")

    def fold(self) -> Value | Attribute | bool | None:
        if not self.multi_index:
            return IntegerAttr(0, INDEX)
        return self._fold_basis() or (self.multi_index[0] if len(self.multi_index) == 1 else None)

    def evaluate(self, *operands: int) -> int:
        count, total = len(self.multi_index), 0
        for digit, radix in zip(operands[:count], [0, *self._radices(operands[count:])]):
            total = total * radix + digit
        return total

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        fields: dict[str, Any] = {"disjoint": parser.accept("disjoint"), "multi_index": parser.index_operands("[")}
        parser.expect("by")
        fields["static_basis"], fields["dynamic_basis"] = parser.mixed_indices("(")
        attrs = parser.attributes()
        op = make(cls, {**fields, "linear_index": parser.colon_type()})
        op.attrs = attrs | op.attrs
        return op

    def print(self, printer: OpPrinter) -> None:
        basis = printer.mixed_indices(self.static_basis, self.dynamic_basis, "(")
        printer.write(f"{' disjoint' if self.disjoint else ''} [{printer.values(self.multi_index)}] by {basis}")
        printer.write(f"{printer.attributes(self, 'static_basis', 'disjoint')} : index")
