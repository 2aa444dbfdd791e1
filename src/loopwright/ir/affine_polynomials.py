"""The normal form of semi-affine expressions: polynomials in variables and rounded-down quotients.

`x mod m` is `x - m * (x floordiv m)` and `x ceildiv m` is `-(-x floordiv m)`, for either sign of `x`. So one rule,
exact division of polynomials, shows that `(ub - (ub - lb) mod s - lb) mod s` and all its relatives are 0.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence

from loopwright.ir.affine import ADD, CEILDIV, MOD, MUL, AffineExpr, Binary, Const, Dim, Sym

Monomial = tuple[int, ...]
"""The numbers of the variables that it multiplies, in descending order."""

MAX_TERMS = 256
"""A product with more terms than this is taken as a variable of its own."""


class Polynomial:
    """Immutable, with integer coefficients."""

    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[Monomial, int]] = ()) -> None:
        summed: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            summed[monomial] = summed.get(monomial, 0) + coefficient
        self.terms = {monomial: coefficient for monomial, coefficient in summed.items() if coefficient}

    @staticmethod
    def of(value: Polynomial | int) -> Polynomial:
        return value if isinstance(value, Polynomial) else Polynomial([((), value)])

    @property
    def constant(self) -> int | None:
        """The value, if it has no variables."""
        return None if any(self.terms) else self.terms.get((), 0)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *self.of(other).terms.items()])

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial(
            (tuple(sorted(first + second, reverse=True)), a * b)
            for first, a in self.terms.items()
            for second, b in self.of(other).terms.items()
        )

    def __neg__(self) -> Polynomial:
        return self * -1

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def divide(self, divisor: Polynomial) -> Polynomial | None:
        """The exact quotient, if there is one."""
        if not divisor.terms:
            return None
        lead, quotient, rest = max(divisor.terms), Polynomial(), self
        while rest.terms and len(quotient.terms) <= MAX_TERMS:
            top = max(rest.terms)
            factors = _cancel(top, lead)
            times, remainder = divmod(rest.terms[top], divisor.terms[lead])
            if factors is None or remainder:
                return None
            term = Polynomial([(factors, times)])
            quotient, rest = quotient + term, rest - term * divisor
        return None if rest.terms else quotient


def _cancel(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    factors = list(monomial)
    for factor in divisor:
        if factor not in factors:
            return None
        factors.remove(factor)
    return tuple(factors)


class Variables:
    """Numbers the unknowns of related polynomials, and brings expressions into normal form."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._divisions: dict[Polynomial, tuple[Polynomial, Polynomial]] = {}  # a quotient's dividend and divisor

    def named(self, key: Hashable) -> Polynomial:
        """The variable that stands for `key`."""
        return Polynomial([((self._numbers.setdefault(key, len(self._numbers)),), 1)])

    def product(self, lhs: Polynomial, rhs: Polynomial) -> Polynomial:
        degree = max(map(len, lhs.terms), default=0) + max(map(len, rhs.terms), default=0)
        is_small = max(len(lhs.terms) * len(rhs.terms), degree) <= MAX_TERMS
        return lhs * rhs if is_small else self.named((MUL, lhs, rhs))

    def quotient(self, dividend: Polynomial, divisor: Polynomial) -> Polynomial:
        """`dividend floordiv divisor`. Whole multiples come out, so that equal remainders share one variable."""
        if (exact := dividend.divide(divisor)) is not None:
            return exact
        whole = Polynomial()
        if (size := divisor.constant) is not None and size > 0:
            whole = Polynomial((monomial, coefficient // size) for monomial, coefficient in dividend.terms.items())
            dividend -= whole * size
            if dividend.constant is not None:
                return whole
        variable = self.named((MOD, dividend, divisor))
        self._divisions[variable] = dividend, divisor
        return whole + variable

    def division_facts(self) -> Iterator[Polynomial]:
        """What is at least 0 because each remainder is, and is less than its divisor. Divisors must be positive."""
        for quotient, (dividend, divisor) in self._divisions.items():
            if divisor.constant is None or divisor.constant > 0:
                remainder = dividend - quotient * divisor
                yield from (remainder, divisor - remainder - 1)

    def read(self, expr: AffineExpr, dims: Sequence[Polynomial] = (), symbols: Sequence[Polynomial] = ()) -> Polynomial:
        """The normal form. A dimension or symbol that is not given is a variable of its own."""
        if isinstance(expr, Const):
            return Polynomial.of(expr.value)
        if isinstance(expr, (Dim, Sym)):
            given = dims if isinstance(expr, Dim) else symbols
            return given[expr.position] if given else self.named(expr)
        assert isinstance(expr, Binary)
        lhs, rhs = self.read(expr.lhs, dims, symbols), self.read(expr.rhs, dims, symbols)
        if expr.kind == ADD:
            return lhs + rhs
        if expr.kind == MUL:
            return self.product(lhs, rhs)
        if expr.kind == CEILDIV:
            return -self.quotient(-lhs, rhs)
        quotient = self.quotient(lhs, rhs)
        return lhs - self.product(quotient, rhs) if expr.kind == MOD else quotient
