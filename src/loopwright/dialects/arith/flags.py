"""The fast-math, overflow and exactness flags."""

from __future__ import annotations

import cmath
from collections.abc import Iterable
from typing import Any

from loopwright.dialects.evaluation import Promising
from loopwright.ir.attributes import DialectAttr
from loopwright.ir.codecs import Keywords
from loopwright.ir.core import Op
from loopwright.ir.fields import Property
from loopwright.syntax.dialect_syntax import declare_attribute, set_of

FASTMATH_FLAGS = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
OVERFLOW_FLAGS = ("nsw", "nuw")
FASTMATH = Keywords("arith.fastmath", "Floating point fast math flags")
OVERFLOW = Keywords("arith.overflow", "Integer overflow arith flags")
NO_FASTMATH, NO_OVERFLOW = DialectAttr(FASTMATH.name, "none"), DialectAttr(OVERFLOW.name, "none")

declare_attribute(FASTMATH.name, set_of(FASTMATH_FLAGS, "::mlir::arith::FastMathFlags", ",", everything="fast"))
declare_attribute(OVERFLOW.name, set_of(OVERFLOW_FLAGS, "::mlir::arith::IntegerOverflowFlags"))


def fastmath_flags(op: Op) -> frozenset[str]:
    """The fast-math flags of any op, with `fast` spelled out."""
    attribute = op.attrs.get("fastmath")
    body = attribute.body if isinstance(attribute, DialectAttr) else None
    return frozenset(FASTMATH_FLAGS if body == "fast" else () if body in (None, "none") else str(body).split(","))


def overflow_flags(op: Op) -> frozenset[str]:
    attribute = op.attrs.get("overflowFlags")
    body = attribute.body if isinstance(attribute, DialectAttr) else None
    return frozenset(() if body in (None, "none") else str(body).split(", "))


def overflow_text(flags: Iterable[str]) -> str:
    """What an `overflow_flags` field holds for these flags."""
    return ", ".join(sorted(set(flags) - {"none"})) or "none"


class FastMath(Promising):
    """An op with fast-math flags."""

    __slots__ = ()
    fastmath = Property(FASTMATH, default=NO_FASTMATH)

    @property
    def makes_promises(self) -> bool:
        return not fastmath_flags(self).isdisjoint(("nnan", "ninf"))

    def broken_promise(self, result: Any, *operands: Any) -> str | None:
        for number in (result, *operands):
            if not isinstance(number, int) and not cmath.isfinite(number):
                flag = "nnan" if cmath.isnan(number) else "ninf"
                if flag in fastmath_flags(self):
                    return flag
        return None


class Wrapping(Promising):
    """An integer op that may promise not to wrap."""

    __slots__ = ()
    overflow_flags = Property(OVERFLOW, "overflowFlags", default=NO_OVERFLOW)

    @property
    def makes_promises(self) -> bool:
        return self.attrs["overflowFlags"] is not NO_OVERFLOW

    def broken_promise(self, result: Any, *operands: Any) -> str | None:
        return next((flag for flag in sorted(overflow_flags(self)) if self.wraps(flag == "nsw", *operands)), None)

    def wraps(self, is_signed: bool, *operands: int) -> bool:
        """Whether the true result, of operands read as signed or unsigned, does not fit."""
        raise NotImplementedError
