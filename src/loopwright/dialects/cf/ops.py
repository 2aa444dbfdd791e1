"""The ops of the `cf` dialect."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Self

from loopwright.dialects.values import from_attribute, spread, to_attribute
from loopwright.ir import codecs, interfaces
from loopwright.ir.attributes import Attribute, DenseArrayAttr, DenseElementsAttr
from loopwright.ir.builder import make
from loopwright.ir.constraints import BOOL, INTEGER
from loopwright.ir.core import Op, Value
from loopwright.ir.diagnostics import VerifyError
from loopwright.ir.edges import Edge, edges
from loopwright.ir.fields import Codec, Operand, Operands, OptionalProperty, Property, Successor, Successors
from loopwright.ir.traits import Effects, Traits
from loopwright.ir.types import I1, IndexType, IntegerType, VectorType, bit_width, signed, unsigned

if TYPE_CHECKING:
    from loopwright.syntax.op_parser import OpParser
    from loopwright.syntax.op_printer import OpPrinter

_INTEGER_ELEMENTS: Codec[DenseElementsAttr] = Codec(
    "integer elements attribute",
    lambda a: isinstance(a, DenseElementsAttr) and isinstance(a.type.element, (IntegerType, IndexType)),
    lambda attribute: attribute,
    lambda attribute: attribute,
)


class Assert(Op):
    """Stop the program with a message unless the condition holds."""

    __slots__ = ()
    name = "cf.assert"
    syntax = "{arg}, {msg} {attrs}"
    effects = Effects.VISIBLE | Effects.MAY_TRAP
    arg = Operand(I1)
    msg = Property(codecs.STRING)


class _Jump(interfaces.Branch):
    __slots__ = ()
    traits = Traits.TERMINATOR
    effects = Effects.NONE

    def verify(self) -> None:
        for position, (block, operands) in enumerate(edges(self)):
            if len(operands) != len(block.args):
                raise VerifyError(
                    f"branch has {len(operands)} operands for successor #{position}, "
                    f"but target block has {len(block.args)}",
                    self.loc,
                )
            for operand, argument in zip(operands, block.args):
                if operand.type is not argument.type:
                    raise VerifyError(
                        f"type mismatch for bb argument #{argument.index} of successor #{position}", self.loc
                    )


class Branch(_Jump):
    """Jump to a block."""

    __slots__ = ()
    name = "cf.br"
    dest_operands = Operands()
    dest = Successor()

    def successor_operands(self, position: int) -> Sequence[Value]:
        return self.dest_operands

    def set_edges(self, edges: Sequence[Edge]) -> None:
        [(block, operands)] = edges
        self.set_operands(operands)
        self.set_successors([block])

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        block, operands = parser.successor_with_operands()
        return cls(operands, (), parser.attributes(), (), [block])

    def print(self, printer: OpPrinter) -> None:
        printer.write(f" {printer.successor(self.dest, self.operands)}{printer.attributes(self)}")


class CondBranch(_Jump):
    """Jump to the first block if the condition holds, and otherwise to the second."""

    __slots__ = ()
    name = "cf.cond_br"
    condition = Operand(BOOL)
    true_dest_operands, false_dest_operands = Operands(), Operands()
    branch_weights = OptionalProperty(codecs.INT32S)
    true_dest, false_dest = Successor(), Successor()

    def successor_operands(self, position: int) -> Sequence[Value]:
        return self.false_dest_operands if position else self.true_dest_operands

    def set_edges(self, edges: Sequence[Edge]) -> None:
        (true_dest, self.true_dest_operands), (false_dest, self.false_dest_operands) = edges
        self.set_successors([true_dest, false_dest])

    def verify(self) -> None:
        super().verify()
        if weights := self.branch_weights:
            if len(weights) != 2:
                message = f"expects number of branch weights to match number of successors: {len(weights)} vs 2"
                raise VerifyError(message, self.loc)
            if not any(weights):
                raise VerifyError("branch weights cannot all be zero", self.loc)

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        fields: dict[str, object] = {"condition": parser.resolve(parser.operand(), I1)}
        if parser.accept("weights"):
            parser.expect("(")
            fields["branch_weights"] = [signed(weight, 32) for weight in parser.delimited("[", parser.integer)]
            parser.expect(")")
        for side in ("true_dest", "false_dest"):
            parser.expect(",")
            fields[side], fields[f"{side}_operands"] = parser.successor_with_operands()
        op = make(cls, fields)
        op.attrs = parser.attributes() | op.attrs
        return op

    def print(self, printer: OpPrinter) -> None:
        weights = "" if self.branch_weights is None else f" weights({list(self.branch_weights)})"
        targets = ", ".join(printer.successor(*edge) for edge in edges(self))
        printer.write(
            f" {printer.value(self.condition)}{weights}, {targets}{printer.attributes(self, 'branch_weights')}"
        )


@lru_cache(maxsize=16)
def _starts(segments: Attribute) -> list[int]:
    """Where each segment starts. Cached, so that visiting all the cases of a switch takes linear time."""
    assert isinstance(segments, DenseArrayAttr)
    return [0, *accumulate(segments.values)]


class Switch(_Jump):
    """Jump to the block of the first case that equals the flag, or to the default."""

    __slots__ = ()
    name = "cf.switch"
    flag = Operand(INTEGER)
    default_operands, case_operands = Operands(), Operands()
    case_values = OptionalProperty(_INTEGER_ELEMENTS)
    case_operand_segments = Property(codecs.INT32S)
    default_destination, case_destinations = Successor(), Successors()

    @property
    def cases(self) -> Sequence[int]:
        """The value of each case, unsigned."""
        values = self.case_values
        return () if values is None else spread(from_attribute(values), values.type)

    def position_for(self, flag: int) -> int:
        """Which successor is taken for this value of the flag."""
        flag, cases = unsigned(flag, bit_width(self.flag.type)), self.cases
        return cases.index(flag) + 1 if flag in cases else 0

    def successor_operands(self, position: int) -> Sequence[Value]:
        if position == 0:
            return self.default_operands
        starts = _starts(self.attrs["case_operand_segments"])
        first = len(self.operands) - starts[-1]
        return self.operands[first + starts[position - 1] : first + starts[position]]

    def set_edges(self, edges: Sequence[Edge]) -> None:
        self.default_operands = edges[0][1]
        self.case_operands = [operand for _, operands in edges[1:] for operand in operands]
        self.case_operand_segments = tuple(len(operands) for _, operands in edges[1:])
        self.set_successors([block for block, _ in edges])

    def set_cases(self, default: Edge, cases: Sequence[tuple[int, Edge]]) -> None:
        self.set_edges([default, *(edge for _, edge in cases)])
        values = tuple(unsigned(value, bit_width(self.flag.type)) for value, _ in cases)
        self.case_values = to_attribute(values, VectorType([len(values)], self.flag.type)) if values else None

    def verify(self) -> None:
        segments, destinations = self.case_operand_segments, len(self.case_destinations)
        if min(segments, default=0) < 0:
            raise self.error("'case_operand_segments' attribute cannot have negative elements")
        if sum(segments) != len(self.case_operands):
            raise self.error(
                f"caseOperands count ({len(self.case_operands)}) does not match with the total size ({sum(segments)}) "
                "specified in attribute 'case_operand_segments'"
            )
        if len(segments) != destinations:
            raise self.error(f"has {len(segments)} groups of case operands for {destinations} case destinations")
        super().verify()
        values = self.case_values
        if values is not None and values.type.element is not self.flag.type:
            raise self.error(f"'flag' type ('{self.flag.type}') should match case value type ('{values.type.element}')")
        if (count := values.type.size if values else 0) != destinations:
            raise self.error(
                f"number of case values ({count}) should match number of case destinations ({destinations})"
            )

    @classmethod
    def parse(cls, parser: OpParser) -> Self:
        use, type = parser.operand(), parser.colon_type()
        if not isinstance(type, IntegerType):
            raise parser.error(f"'flag' must be integer, but got '{type}'", use[1])
        op = make(cls, {"flag": parser.resolve(use, type)})
        for token in (",", "["):
            parser.expect(token)
        if not parser.accept("default"):
            raise parser.error("expected 'default'")
        parser.expect(":")
        default, cases = parser.successor_with_operands(), []
        while parser.accept(","):
            value = parser.integer()
            parser.expect(":")
            cases.append((value, parser.successor_with_operands()))
        parser.expect("]")
        op.set_cases(default, cases)
        op.attrs = parser.attributes() | op.attrs
        return op

    def print(self, printer: OpPrinter) -> None:
        default, *others = edges(self)
        printer.write(f" {printer.typed_values([self.flag])}, [")
        printer.newline(2)
        printer.write(f"default: {printer.successor(*default)}")
        for value, edge in zip(self.cases, others):
            printer.write(",")
            printer.newline(2)
            printer.write(f"{signed(value, 64)}: {printer.successor(*edge)}")  # the parser reads an i64
        if others:
            printer.newline()
        printer.write(f"]{printer.attributes(self, 'case_values', 'case_operand_segments')}")
